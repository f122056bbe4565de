#include "analysis/audit/own_effects.h"

#include "analysis/audit/warnings.h"
#include "analysis/support/memory.h"
#include "format/keys.h"

#include <inttypes.h>
#include <string.h>

void own_effects_add(struct own_effects *effects, const struct row *row)
{
    effects->serialized += !!(row->tags & TAG_SERIALIZED);
    if (!(row->tags & TAG_THINNED) || row->exec_ns != UNMEASURED)
        return;
    char *spared = row_detail(row, DETAIL_SPARES);
    ++*(strcmp(spared, SPARES_STREAMS) == 0 ? &effects->thinned_in_crowds
                                            : &effects->thinned_in_chains);
    free(spared);
}

static void warn_of_busy_streams(const struct process *process, const char *advice,
                                 struct map *warnings)
{
    if (process->connections == UNMEASURED || process->busy_streams <= process->connections)
        return;
    _Static_assert(TRACE_MAX_CONNECTIONS == 32, "the remedy names it");
    const char *remedy = "CUDA_DEVICE_MAX_CONNECTIONS=32";
    if (process->connections >= TRACE_MAX_CONNECTIONS)
        remedy = "a larger SYNCPROF_SAMPLE";
    else if (process->busy_streams > TRACE_MAX_CONNECTIONS)
        remedy = "CUDA_DEVICE_MAX_CONNECTIONS=32 and a larger SYNCPROF_SAMPLE";
    warnings_add(warnings, WARNING_BUSY_STREAMS, process->path, process->busy_streams,
                 "were busy at once on %" PRId64 " hardware connection%s, where the profiler's "
                 "events make them take turns, which slows the program and inflates execution "
                 "times; set %s%s",
                 process->connections, process->connections == 1 ? "" : "s", remedy, advice);
}

static void warn_of_thinning(int64_t count, const char *why, const struct process *process,
                             const char *advice, struct map *warnings)
{
    if (count)
        warnings_add(warnings, WARNING_THINNED, process->path, count,
                     "went untimed, so that %s. Their GPU times are estimates, fitted "
                     "between the times that were measured%s",
                     why, advice);
}

void own_effects_warn(const struct own_effects *effects, const struct process *process,
                      struct map *warnings)
{
    char *command = cupti_command(process);
    char *advice =
        command ? format_text(". To time all without events: %s", command) : copy_text("");
    if (effects->serialized)
        warnings_add(warnings, WARNING_SERIALIZED, process->path, effects->serialized,
                     "lost the overlap of programmatic dependent launch to the profiler's events, "
                     "which slows the program%s",
                     advice);
    warn_of_busy_streams(process, advice, warnings);
    warn_of_thinning(effects->thinned_in_chains,
                     "a chain of dependent launches could overlap, which events prevent", process,
                     advice, warnings);
    warn_of_thinning(effects->thinned_in_crowds,
                     "more busy streams than hardware connections would not take turns at events",
                     process, advice, warnings);
    free(advice);
    free(command);
}
