/* Sums up the steps that the filters leave. */
#include "analysis/study/study.h"

#include "analysis/support/quantile.h"

static void find_typical(struct study *study, bool takes_all)
{
    EACH_STEP(study, step) {
        if (!takes_all && !is_typical(step))
            continue;
        spans_add(&study->typical, step_from_ns(step), step->end_ns);
        spans_add(&study->typical_calls, step->start_ns, step->host_end_ns);
    }
}

/* Whether the steps and the evaluations among them are most of what is selected after warm-up. */
static bool leads(const struct study *study)
{
    const struct steps *steps = &study->steps;
    const struct phases *phases = &study->phases;
    if (study->selection->range || study->selection->first_step || study->selection->per)
        return !study->selection->range;
    int64_t loop_ns = 0;
    EACH_STEP(study, step)
        loop_ns += spans_within(&study->window, most(step_from_ns(step), phases->steady_from_ns),
                                step->end_ns);
    for (uint32_t i = 0; i < steps->interlude_count; i++)
        if (steps->interludes[i].stage == STAGE_EVALUATION)
            loop_ns += spans_within(&study->window, step_from_ns(&steps->interludes[i]),
                                    steps->interludes[i].end_ns);
    return reaches(loop_ns, BOUND_PERCENT,
                   spans_within(&study->window, phases->steady_from_ns,
                                least(phases->steady_to_ns, phases->teardown_ns)));
}

struct pace pace_of(const struct steps *steps, uint32_t first, uint32_t end)
{
    if (first == end)
        return (struct pace){0};
    struct pace pace = {.count = end - first, .first_index = first + 1};
    bool only_warmup = end <= steps->warmup;
    int64_t *times_ns = allocate_array((size_t)pace.count, sizeof *times_ns);
    size_t count = 0;
    for (const struct step *step = steps->list + first; step < steps->list + end; step++) {
        if (only_warmup || step->stage != STAGE_WARMUP)
            add_capped(&pace.loop_ns, times_ns[count++] = step->time_ns);
        pace.typical += is_typical(step);
        pace.warmup += step->stage == STAGE_WARMUP;
        add_capped(&pace.warmup_ns, step->stage == STAGE_WARMUP ? step->time_ns : 0);
        pace.slow += step->is_slow;
        add_capped(&pace.lost_ns, step->is_slow ? step->excess_ns : 0);
    }
    pace.median_ns = rank_median((struct ranked){times_ns, NULL, count});
    pace.p95_ns = rank_percentile((struct ranked){times_ns, NULL, count}, 95);
    free(times_ns);
    return pace;
}

void find_pace(struct study *study)
{
    struct pace *pace = &study->pace;
    *pace = pace_of(&study->steps, study->first_step, study->end_step);
    if (!pace->count)
        return;
    find_typical(study, !pace->typical);
    spans_keep(&study->typical, &study->window);
    pace->leads = study->typical.count && pace->warmup < pace->count && leads(study);
}
