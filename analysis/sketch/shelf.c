#include "analysis/sketch/shelf.h"

#include "analysis/model/examine.h"
#include "analysis/model/warnings.h"
#include "analysis/reader/input.h"

struct held {
    struct trace trace;
    struct study study;
};

void shelf_offer(struct shelf *shelf, const struct process *process, struct study *study,
                 bool is_last)
{
    if (!is_last && input_can_be_read_again(process->path))
        return;
    struct held *held = map_add(&shelf->held, &process, sizeof(struct process *), sizeof *held);
    *held = (struct held){*study->trace, *study};
    held->study.trace = &held->trace;
    /* The examiner has yet to warn of this one. */
    *study->trace = (struct trace){.sources_problem = held->trace.sources_problem};
    held->trace.sources_problem = NULL;
    *study = (struct study){.trace = study->trace};
}

static struct held *held_for(const struct shelf *shelf, const struct process *process)
{
    return map_find(&shelf->held, &process, sizeof(struct process *));
}

bool shelf_holds(const struct shelf *shelf, const struct process *process)
{
    return held_for(shelf, process);
}

static void release_held(void *record)
{
    struct held *held = record;
    study_release(&held->study);
    trace_release(&held->trace);
}

bool shelf_lend(struct shelf *shelf, const struct process *process,
                const struct selection *selection,
                void (*use)(void *context, const struct process *process, struct study *study),
                void *context)
{
    struct held *held = held_for(shelf, process);
    if (held) {
        held->study.selection = selection;
        use(context, process, &held->study);
        release_held(held);
        map_remove(&shelf->held, held);
        return true;
    }
    struct map repeated = {0};
    struct totals unused = {0};
    struct process again;
    process_init(&again, process->path);
    struct examiner examiner = {.selection = selection,
                                .warnings = &repeated,
                                .totals = &unused,
                                .take = use,
                                .context = context};
    bool read = examine(&examiner, &again);
    warnings_release(&repeated);
    process_release(&again);
    return read;
}

void shelf_release(struct shelf *shelf)
{
    map_clear(&shelf->held, release_held);
}
