#include "preload/writer/summary.h"

#include "format/part_name.h"
#include "preload/base/message.h"
#include "preload/base/settings.h"
#include "preload/base/shell_quote.h"
#include "preload/ranges/ranges.h"
#include "preload/timing/bracket.h"
#include "preload/writer/file/descriptor.h"
#include "preload/writer/file/kept_parts.h"
#include "preload/writer/file/trace_file.h"
#include "preload/writer/losses.h"

#include <inttypes.h>
#include <stdio.h>

static struct {
    uint64_t calls, launches, thinned, weighted;
    int64_t overhead_ns, exec_ns, waiting_ns, startup_ns, self_ns, gpu_cost_ns;
    int64_t doubtful_exec_ns; /* the part of exec_ns that is only an upper bound */
    bool overhead_may_hold_waits, gpu_cost_is_unknown;
} totals;

static int64_t or_zero(int64_t ns)
{
    return ns == UNKNOWN_NS ? 0 : ns;
}

void summary_add(const struct row *row)
{
    enum trace_kind kind = row->request->kind;
    int64_t blocked_ns =
        or_zero(kind == KIND_SYNC && row->blocked_ns == UNKNOWN_NS ? row->api_ns : row->blocked_ns);
    int64_t own_ns = or_zero(row->api_ns) - blocked_ns;
    totals.calls++;
    totals.self_ns += or_zero(row->self_ns);
    totals.gpu_cost_ns += or_zero(row->gpu_cost_ns);
    totals.gpu_cost_is_unknown |= row->gpu_cost_ns == UNKNOWN_NS;
    totals.waiting_ns += blocked_ns;
    if (kind == KIND_SETUP)
        totals.startup_ns += own_ns;
    if ((kind != KIND_KERNEL && kind != KIND_GRAPH) || (row->tags & (TAG_CAPTURED | TAG_FAILED)))
        return;
    totals.launches++;
    totals.weighted += row->weight > 1;
    totals.thinned += (row->tags & TAG_THINNED) && row->exec_ns == UNKNOWN_NS;
    *(row->tags & TAG_FIRST ? &totals.startup_ns : &totals.overhead_ns) += own_ns;
    totals.overhead_may_hold_waits |= row->blocked_ns == UNKNOWN_NS;
    int64_t exec_ns = or_zero(row->exec_ns) * (row->weight ? row->weight : 1);
    totals.exec_ns += exec_ns;
    totals.doubtful_exec_ns += row->tags & TAG_UPPER_BOUND ? exec_ns : 0;
}

void summary_add_self(int64_t self_ns)
{
    totals.self_ns += self_ns;
}

int64_t summary_self_ns(void)
{
    return totals.self_ns;
}

int64_t summary_gpu_cost_ns(void)
{
    return totals.gpu_cost_is_unknown ? UNKNOWN_NS : totals.gpu_cost_ns;
}

struct duration {
    char text[32];
};

/* With integers, since the program's locale would change a float's decimal point. */
static struct duration duration(int64_t ns)
{
    int64_t unit_ns = ns >= SECOND ? SECOND : ns >= MS ? MS : US;
    const char *unit = ns >= SECOND ? "s" : ns >= MS ? "ms" : "us";
    int64_t tenths = (ns + unit_ns / 20) / (unit_ns / 10);
    struct duration result;
    snprintf(result.text, sizeof result.text, "%" PRId64 ".%" PRId64 " %s", tenths / 10,
             tenths % 10, unit);
    return result;
}

static void print_totals(void)
{
    const char *about = settings.sample > 1 || totals.thinned ? "about " : "";
    bool mostly_exact = totals.doubtful_exec_ns <= totals.exec_ns / NEGLIGIBLE_SHARE;
    message("%" PRIu64 " launch%s: launch overhead %s%s, execution %s%s, waiting %s%s, start-up %s",
            totals.launches, totals.launches == 1 ? "" : "es",
            totals.overhead_may_hold_waits ? "at most " : "", duration(totals.overhead_ns).text,
            totals.thinned           ? "at least "
            : *about || mostly_exact ? about
                                     : "at most ",
            settings.sample ? duration(totals.exec_ns).text : "not timed", about,
            settings.sample ? duration(totals.waiting_ns).text : "not timed",
            duration(totals.startup_ns).text);
}

/* The * that stands for a part's number is left for the shell to expand. */
static const char *name_for_shell(void)
{
    static char name[PATH_MAX], quoted[4 * PATH_MAX + 8];
    snprintf(name, sizeof name, "%s", trace_file_name());
    char *star = descriptor_is_in_parts() ? strstr(basename(name), PART_MARK "*") : NULL;
    char *rest = star ? star + strlen(PART_MARK) : NULL;
    if (rest)
        *rest++ = '\0';
    char *end = shell_quote(quoted, name);
    if (rest)
        end = stpcpy(end, "*");
    if (rest && *rest)
        shell_quote(end, rest);
    return quoted;
}

void summary_print(void)
{
    uint64_t lost_rows = losses_dropped_calls();
    if (lost_rows)
        message("%" PRIu64 " calls have no row: the trace could not be written fast enough",
                lost_rows);
    if (settings.quiet)
        return;
    print_totals();
    if (totals.weighted)
        message("execution is estimated from a sample, and can be far off for kernels of a few "
                "microseconds; the report gives its interval");
    if (totals.thinned)
        message("%" PRIu64 " launch%s went untimed, where events could slow the program; "
                "the report estimates them",
                totals.thinned, totals.thinned == 1 ? "" : "es");
    if (dropped_timings)
        message("%" PRIu64 " operation%s could not be timed on the GPU", (uint64_t)dropped_timings,
                dropped_timings == 1 ? "" : "s");
    if (ranges_dropped())
        message("%" PRIu64 " NVTX ranges have no row: too many were open or unwritten at once",
                ranges_dropped());
    message("wrote %" PRIu64 " call%s to %s", totals.calls, totals.calls == 1 ? "" : "s",
            trace_file_name());
    long kept_parts = kept_parts_count() + 1L;
    if (kept_parts < trace_file_part)
        message("SYNCPROF_KEEP had room for the last %ld of its %ld parts", kept_parts,
                trace_file_part);
    message("next: syncprof report %s", name_for_shell());
}
