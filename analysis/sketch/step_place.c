#include "analysis/sketch/step_place.h"

struct step_place step_place_of(const struct study *study, const struct step *step)
{
    if (!step)
        return (struct step_place){0};
    const struct trace *trace = study->trace;
    return (struct step_place){.index = step_index(study, step),
                               .is_typical = is_typical(step),
                               .calls = {step->start_ns, step->host_end_ns},
                               .time = {step_from_ns(step), step->end_ns},
                               .first_call = first_call_from(trace, step->start_ns),
                               .end_call = first_call_from(trace, step->host_end_ns),
                               .tid =
                                   study->steps.overlap ? tid_of(trace, step->thread) : UNMEASURED};
}

const struct step *typical_step(const struct study *study)
{
    const struct pace *pace = &study->pace;
    const struct step *best = NULL;
    int64_t best_off_ns = INT64_MAX;
    for (uint32_t i = study->first_step; i < study->end_step; i++) {
        const struct step *step = &study->steps.list[i];
        int64_t off_ns = llabs(step->time_ns - pace->median_ns);
        bool in_first_half = i - study->first_step <= pace->count / 2;
        if ((is_typical(step) || !pace->typical) &&
            (off_ns < best_off_ns || (off_ns == best_off_ns && in_first_half))) {
            best = step;
            best_off_ns = off_ns;
        }
    }
    return best;
}

const struct step *step_over(const struct study *study, struct stretch time)
{
    for (uint32_t i = study->first_step; i < study->end_step; i++) {
        const struct step *step = &study->steps.list[i];
        if (step_from_ns(step) == time.from_ns && step->end_ns == time.to_ns)
            return step;
    }
    return NULL;
}
