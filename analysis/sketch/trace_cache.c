#include "analysis/sketch/trace_cache.h"

#include "analysis/audit/warnings.h"
#include "analysis/input/stream.h"
#include "analysis/job/pipeline.h"

struct held {
    struct trace trace;
    struct study study;
};

void trace_cache_offer(struct trace_cache *cache, const struct process *process,
                       struct study *study, bool is_last)
{
    if ((!is_last || !process->complete) && input_can_be_read_again(process->path))
        return;
    struct held *held = map_add(&cache->held, &process, sizeof(struct process *), sizeof *held);
    *held = (struct held){*study->trace, *study};
    held->study.trace = &held->trace;
    /* The pipeline has yet to warn of this one. */
    *study->trace = (struct trace){.sources_problem = held->trace.sources_problem};
    held->trace.sources_problem = NULL;
    *study = (struct study){.trace = study->trace};
}

static struct held *held_for(const struct trace_cache *cache, const struct process *process)
{
    return map_find(&cache->held, &process, sizeof(struct process *));
}

bool trace_cache_holds(const struct trace_cache *cache, const struct process *process)
{
    return held_for(cache, process);
}

static void release_held(void *record)
{
    struct held *held = record;
    study_release(&held->study);
    trace_release(&held->trace);
}

/* One trace on its second way through a pipeline. */
struct loan {
    study_user *use;
    void *context;
    bool needs_pending;
    struct extras extras;
};

static bool see_row(void *context, const struct row *row, struct loader *loader,
                    struct problem *problem)
{
    return extras_add(&((struct loan *)context)->extras, row, loader, problem);
}

static void take_trace(void *context, const struct process *process, struct study *study)
{
    struct loan *loan = context;
    if (loan->needs_pending && is_drawable(process)) {
        extras_finish(&loan->extras, process, study->trace);
        loan->use(loan->context, study, &loan->extras);
    } else {
        loan->use(loan->context, study, &(struct extras){.end_ns = study->phases.end_ns});
    }
}

bool trace_cache_use(struct trace_cache *cache, const struct process *process,
                     const struct selection *selection, study_user *use, void *context)
{
    struct held *held = held_for(cache, process);
    if (held) {
        held->study.selection = selection;
        use(context, &held->study, &(struct extras){.end_ns = held->study.phases.end_ns});
        release_held(held);
        map_remove(&cache->held, held);
        return true;
    }
    struct map repeated = {0};
    struct totals unused = {0};
    struct process again;
    process_init(&again, process->path);
    struct loan loan = {use, context, .needs_pending = !process->complete};
    struct pipeline pipeline = {.selection = selection,
                                .warnings = &repeated,
                                .totals = &unused,
                                .take = take_trace,
                                .see_row = loan.needs_pending ? see_row : NULL,
                                .context = &loan};
    bool read = pipeline_run(&pipeline, &again);
    extras_release(&loan.extras);
    warnings_release(&repeated);
    process_release(&again);
    return read;
}

void trace_cache_release(struct trace_cache *cache)
{
    map_clear(&cache->held, release_held);
}
