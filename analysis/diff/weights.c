/* Ranks the causes by what they did to the time that the verdict is about. Host and GPU overlap: on
 * the side that has more of it, the host's work can have cost no more than the GPU sat idle, and
 * the GPU's no more than the host waited. */
#include "analysis/diff/diff.h"

static double most_cost_ns(const struct diff *diff, const struct change *change, enum side_id side)
{
    if (!total_of(diff, TOTAL_GPU_IDLE)->measured || change->subject == SUBJECT_WAIT ||
        change->subject == SUBJECT_STRUCTURE)
        return INFINITY;
    double idle_ns = value_on(total_of(diff, TOTAL_GPU_IDLE), side);
    double waiting_ns = value_on(total_of(diff, TOTAL_WAITING), side);
    /* A copy can keep both busy, as one from pageable memory does. */
    if (change->subject == SUBJECT_COPY)
        return idle_ns + waiting_ns + value_on(total_of(diff, TOTAL_TRANSFERS), side);
    if (change->subject == SUBJECT_NODE)
        return waiting_ns;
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

static struct change *first_that_goes_with(const struct diff *diff, enum section section,
                                           double growth_ns)
{
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each))
        if (each->section == section && !each->is_minor && each->status != STATUS_MOVED &&
            each->lead != MEASURE_QUEUE && each->impact_ns * growth_ns > 0)
            return each;
    return NULL;
}

/* If no cause goes the verdict's way, an effect at least says where the time went. */
void lead_with_the_verdict(struct diff *diff)
{
    const struct comparison *judged = total_of(diff, is_by_step(diff) ? TOTAL_STEP : TOTAL_STEADY);
    const struct change *against = first_that_goes_with(diff, SECTION_CAUSES, -growth(judged));
    if (!judged->changed || !against)
        return;
    struct change *leader = first_that_goes_with(diff, SECTION_CAUSES, growth(judged));
    if (leader && leader->score > against->score)
        return;
    leader = leader ? leader : first_that_goes_with(diff, SECTION_EFFECTS, growth(judged));
    if (leader) {
        leader->section = SECTION_CAUSES;
        leader->is_cause = true;
        leader->score = INFINITY;
    }
}
