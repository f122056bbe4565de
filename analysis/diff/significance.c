/* Decides which differences are more than noise. */
#include "analysis/diff/diff.h"

#include "analysis/support/containers.h"

#define COMPARISONS (SHOWN_MEASURES + PER_CALL_COUNT)

static struct comparison *comparison_at(struct change *change, size_t index)
{
    return index < SHOWN_MEASURES ? &change->of[index] : &change->each[index - SHOWN_MEASURES];
}

/* What a time is a share of. A host-bound program's kernels are still compared with each other. */
static double whole_ns(const struct diff *diff, const struct change *change, enum measure measure)
{
    if (change->warmup)
        return size_of(total_of(diff, TOTAL_WARMUP));
    return size_of(total_of(diff, measure == MEASURE_EXEC ? TOTAL_GPU_BUSY : TOTAL_STEADY));
}

/* Where it is not, it is no second chance for noise, and so costs the median no power. */
static bool is_mean_far_from_median(const struct diff *diff)
{
    const struct estimate *mean = &total_of(diff, TOTAL_MEAN_STEP)->estimate,
                          *median = &total_of(diff, TOTAL_STEP)->estimate;
    return fabs(mean->old - median->old) >= LEAST_CHANGE * median->old ||
           fabs(mean->new - median->new) >= LEAST_CHANGE * median->new;
}

static enum family family_of_total(const struct diff *diff, enum total total)
{
    if (!has_total(diff, total))
        return FAMILY_UNTESTED;
    bool decides = total == TOTAL_STEADY || total == TOTAL_STEP ||
                   (total == TOTAL_MEAN_STEP && is_mean_far_from_median(diff));
    return decides ? FAMILY_STEADY : FAMILY_TOTALS;
}

/* It goes by both sides' size together, which says nothing of whether they differ. */
static enum family family_of(const struct diff *diff, const struct change *change,
                             enum measure measure)
{
    if (change->subject == SUBJECT_TOTAL)
        return family_of_total(diff, change->total);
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

static bool is_whole_number(double number)
{
    return is_same_number(number, round(number));
}

/* Counts and bytes are exact, but for their means over steps that differ in them. */
static double least_change_of(const struct diff *diff, struct change *change, size_t index)
{
    const struct estimate *estimate = &comparison_at(change, index)->estimate;
    if (index >= SHOWN_MEASURES || measures[index].unit == UNIT_NS)
        return LEAST_CHANGE;
    bool is_exact =
        !is_by_step(diff) || (is_whole_number(estimate->old) && is_whole_number(estimate->new));
    return is_exact ? 0 : LEAST_CHANGE;
}

void test_changes(struct diff *diff)
{
    for (struct change *change = map_first(&diff->changes); change; change = map_next(change))
        choose_families(diff, change);
    for (enum family family = FAMILY_STEADY; family < FAMILY_COUNT; family++)
        correct_family(diff, family);
    for (struct change *change = map_first(&diff->changes); change; change = map_next(change))
        for (size_t i = 0; i < COMPARISONS; i++)
            judge(diff, comparison_at(change, i), least_change_of(diff, change, i));
}
