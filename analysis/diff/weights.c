/* Ranks the causes of a diff by step by what they did to the step's time. Host and GPU overlap: on
 * the side that has more of it, the host's work can have cost no more than the GPU sat idle, and
 * the GPU's no more than the host waited. */
#include "analysis/diff/diff.h"

static double most_cost_ns(const struct diff *diff, const struct change *change, enum side_id side)
{
    if (!total_of(diff, TOTAL_GPU_IDLE)->measured || change->subject == SUBJECT_WAIT)
        return INFINITY;
    double idle_ns = value_on(total_of(diff, TOTAL_GPU_IDLE), side);
    double waiting_ns = value_on(total_of(diff, TOTAL_WAITING), side);
    /* A copy can keep both busy, as one from pageable memory does. */
    if (change->subject == SUBJECT_COPY)
        return idle_ns + waiting_ns + value_on(total_of(diff, TOTAL_TRANSFERS), side);
    if (change->subject != SUBJECT_KERNEL || change->lead == MEASURE_OVERHEAD)
        return idle_ns;
    if (change->lead != MEASURE_COUNT)
        return waiting_ns;
    double host_ns = growth(&change->of[MEASURE_OVERHEAD]) + change->dispatch_ns;
    return change->is_replacement ? idle_ns + waiting_ns
                                  : fmin(fabs(host_ns), idle_ns) +
                                        fmin(fabs(growth(&change->of[MEASURE_EXEC])), waiting_ns);
}

/* If the step is as it was, causes keep the order of their own sizes. */
void weigh_by_step(struct diff *diff)
{
    bool has_changed = total_of(diff, verdict_total(diff))->changed;
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        double time_ns = each->is_replacement ? each->net_ns : each->impact_ns;
        if (each->section != SECTION_CAUSES || each->status == STATUS_MOVED || time_ns == 0)
            continue;
        double cost_ns = fmin(fabs(time_ns), most_cost_ns(diff, each, time_ns > 0 ? NEW : OLD));
        each->felt_ns = borne_out(diff, copysign(cost_ns, time_ns), TOTAL_STEADY);
        if (has_changed)
            each->score *= fmax(each->felt_ns / time_ns, 0) + UNFELT_WEIGHT;
    }
}
