/* A loop that goes at the pace of a DataLoader's workers. Their batches come no sooner if the loop
 * gets quicker, but a replay keeps each wait's length, and so promises what it cannot give. */
#include "analysis/findings/pauses.h"

/* The time that a step waited for a batch. None counts if the step started the workers. */
static int64_t starved_ns(const struct study *study, const struct step *step)
{
    int64_t sum_ns = 0;
    EACH_ACTIVITY(study, activity, step->start_ns, step->host_end_ns) {
        if (activity->clues & RESTARTS_WORKERS)
            return 0;
        if ((activity->clues & (IN_DATALOADER | AWAITS | LOADS_BATCH)) ==
                (IN_DATALOADER | AWAITS) &&
            activity->cause == CAUSE_DATA_LOADER && activity->spell->state != HOST_RUNNING)
            sum_ns +=
                least(activity->to_ns, step->host_end_ns) - most(activity->from_ns, step->start_ns);
    }
    return sum_ns;
}

static bool is_paced_by_workers(const struct study *study)
{
    int64_t steps = 0, starved = 0, loop_ns = 0, waiting_ns = 0;
    for (uint32_t i = study->first_step; i < study->end_step; i++) {
        const struct step *step = &study->steps.list[i];
        if (step->opens_round || step->stage != STAGE_STEADY)
            continue;
        int64_t time_ns = starved_ns(study, step);
        steps++;
        starved += time_ns > 0;
        add_capped(&loop_ns, step->time_ns);
        add_capped(&waiting_ns, time_ns);
    }
    return is_often_starved(starved, steps) && is_notable(waiting_ns, NOTABLE_PERCENT, loop_ns);
}

static bool is_of_loader(const struct finding *finding)
{
    return finding->cause == cause_words[CAUSE_DATA_LOADER].key;
}

void settle_loader_pace(struct findings *findings, const struct study *study)
{
    if (!study->pace.leads || !is_paced_by_workers(study))
        return;
    findings->awaits_workers = true;
    bool is_told = false;
    for (const struct finding *each = findings->first_of_trace; each; each = map_next(each))
        is_told |= is_of_loader(each);
    for (struct finding *each = findings->first_of_trace; each; each = map_next(each)) {
        if (each->step_saving_ns <= 0 || is_of_loader(each))
            continue;
        each->yields |= is_told;
        ADVISE(each, " But the loop may gain nothing until the DataLoader's workers keep up.");
    }
}
