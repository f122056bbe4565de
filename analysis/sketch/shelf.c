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
    if ((!is_last || !process->complete) && input_can_be_read_again(process->path))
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

/* One trace on its second way through an examiner. */
struct loan {
    shelf_user *use;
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

bool shelf_lend(struct shelf *shelf, const struct process *process,
                const struct selection *selection, shelf_user *use, void *context)
{
    struct held *held = held_for(shelf, process);
    if (held) {
        held->study.selection = selection;
        use(context, &held->study, &(struct extras){.end_ns = held->study.phases.end_ns});
        release_held(held);
        map_remove(&shelf->held, held);
        return true;
    }
    struct map repeated = {0};
    struct totals unused = {0};
    struct process again;
    process_init(&again, process->path);
    struct loan loan = {use, context, .needs_pending = !process->complete};
    struct examiner examiner = {.selection = selection,
                                .warnings = &repeated,
                                .totals = &unused,
                                .take = take_trace,
                                .see_row = loan.needs_pending ? see_row : NULL,
                                .context = &loan};
    bool read = examine(&examiner, &again);
    extras_release(&loan.extras);
    warnings_release(&repeated);
    process_release(&again);
    return read;
}

void shelf_release(struct shelf *shelf)
{
    map_clear(&shelf->held, release_held);
}
