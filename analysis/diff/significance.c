/* Decides which differences are more than noise. */
#include "analysis/diff/diff.h"

#include "analysis/support/containers.h"

#define COMPARISONS (SHOWN_MEASURES + PER_CALL_COUNT)

static struct comparison *comparison_at(struct change *change, size_t index)
{
    return index < SHOWN_MEASURES ? &change->of[index] : &change->each[index - SHOWN_MEASURES];
}

static double size_of(const struct comparison *comparison)
{
    return comparison->measured ? (comparison->estimate.old + comparison->estimate.new) / 2 : 0;
}

/* What a time is a share of. A host-bound program's kernels are still compared with each other. */
static double whole_ns(const struct diff *diff, const struct change *change, enum measure measure)
{
    if (change->warmup)
        return size_of(total_of(diff, TOTAL_WARMUP));
    return size_of(total_of(diff, measure == MEASURE_EXEC ? TOTAL_GPU_BUSY : TOTAL_STEADY));
}

/* It goes by both sides' size together, which says nothing of whether they differ. */
static enum family family_of(const struct diff *diff, const struct change *change,
                             enum measure measure)
{
    if (change->subject == SUBJECT_TOTAL)
        return change->total == TOTAL_STEADY ? FAMILY_STEADY : FAMILY_TOTALS;
    if (change->subject == SUBJECT_RANK)
        return FAMILY_RANKS;
    double size = size_of(&change->of[measure]);
    /* A mean, and a small one holds up the GPU each time. */
    if (measure == MEASURE_QUEUE && change->subject <= SUBJECT_COPY)
        size *= size_of(&change->of[MEASURE_COUNT]);
    bool is_large = size >= LEAST_SIZE * whole_ns(diff, change, measure);
    return measures[measure].unit != UNIT_NS || is_large ? FAMILY_DETAILS : FAMILY_UNTESTED;
}

static void choose_families(const struct diff *diff, struct change *change)
{
    for (enum measure measure = 0; measure < SHOWN_MEASURES; measure++)
        if (change->of[measure].measured)
            change->of[measure].family = family_of(diff, change, measure);
    /* With the same count, these say nothing that the sums do not. */
    for (enum per_call each = 0; each < PER_CALL_COUNT; each++)
        if (change->each[each].measured && change->of[MEASURE_COUNT].estimate.change != 0 &&
            change->of[measure_per_call(each)].family != FAMILY_UNTESTED)
            change->each[each].family = FAMILY_DETAILS;
        else
            change->each[each].measured = false;
}

static void correct_family(struct diff *diff, enum family family)
{
    double **p_values = NULL;
    size_t count = 0;
    for (struct change *change = map_first(&diff->changes); change; change = map_next(change)) {
        for (size_t i = 0; i < COMPARISONS; i++) {
            struct comparison *comparison = comparison_at(change, i);
            if (comparison->family != family || !is_a_test(&comparison->estimate))
                continue;
            p_values = make_room(p_values, count, sizeof *p_values);
            p_values[count++] = &comparison->estimate.p;
        }
    }
    correct_together(p_values, count);
    free(p_values);
}

static void judge(const struct diff *diff, struct comparison *comparison, double least_change)
{
    struct estimate *estimate = &comparison->estimate;
    if (comparison->family == FAMILY_UNTESTED) {
        estimate->p = NAN;
        return;
    }
    comparison->significant = is_significant(diff, estimate);
    comparison->changed = comparison->significant && fabs(estimate->change) >= least_change;
}

void test_changes(struct diff *diff)
{
    for (struct change *change = map_first(&diff->changes); change; change = map_next(change))
        choose_families(diff, change);
    for (enum family family = FAMILY_STEADY; family < FAMILY_COUNT; family++)
        correct_family(diff, family);
    for (struct change *change = map_first(&diff->changes); change; change = map_next(change))
        for (size_t i = 0; i < COMPARISONS; i++)
            judge(diff, comparison_at(change, i),
                  i < SHOWN_MEASURES && measures[i].unit != UNIT_NS ? 0 : LEAST_CHANGE);
}
