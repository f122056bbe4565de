#include "analysis/sketch/trace_cache.h"

#include "analysis/audit/warnings.h"
#include "analysis/input/stream.h"

struct held {
    struct trace trace;
    struct study study;
};

void trace_cache_offer(struct trace_cache *cache, const struct process *process,
                       struct study *study, bool is_last)
{
    if (!is_last && input_can_be_read_again(process->path))
        return;
    struct held *held = map_add(&cache->held, &process, sizeof(struct process *), sizeof *held);
    *held = (struct held){*study->trace, *study};
    held->study.trace = &held->trace;
    /* The pipeline has yet to warn of this one. */
    *study->trace = (struct trace){.sources_problem = held->trace.sources_problem};
    held->trace.sources_problem = NULL;
    *study = (struct study){.trace = study->trace};
}

bool trace_cache_holds(const struct trace_cache *cache, const struct process *process)
{
    return map_find(&cache->held, &process, sizeof(struct process *));
}

static void release_held(void *record)
{
    struct held *held = record;
    study_release(&held->study);
    trace_release(&held->trace);
}

bool trace_cache_use(struct trace_cache *cache, const struct process *process,
                     const struct selection *selection, study_taker *use, void *context)
{
    struct held *held = map_find(&cache->held, &process, sizeof(struct process *));
    if (held) {
        held->study.selection = selection;
        use(context, process, &held->study);
        release_held(held);
        map_remove(&cache->held, held);
        return true;
    }
    struct map repeated = {0};
    struct totals unused = {0};
    struct process again;
    process_init(&again, process->path);
    struct pipeline pipeline = {.selection = selection,
                                .warnings = &repeated,
                                .totals = &unused,
                                .take = use,
                                .context = context};
    bool read = pipeline_run(&pipeline, &again);
    warnings_release(&repeated);
    process_release(&again);
    return read;
}

void trace_cache_release(struct trace_cache *cache)
{
    map_clear(&cache->held, release_held);
}
