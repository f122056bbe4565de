/* Marks the changes that are too small for the first screen, or that say again what another does.
 */
#include "analysis/diff/diff.h"

#include "analysis/support/containers.h"

bool is_notable(const struct diff *diff, enum total total)
{
    const struct comparison *comparison = total_of(diff, total);
    double steps = fmin(diff->sides[OLD].loop.counted, diff->sides[NEW].loop.counted);
    double step_ns = size_of(total_of(diff, TOTAL_MEAN_STEP)), size_ns = fabs(growth(comparison));
    /* Part of a run may lack what is around its loop, or have part of a step there. */
    if (is_per_run(total))
        return have_own_lengths(diff) && comparison->changed &&
               size_ns >= LEAST_CHANGE * step_ns * steps;
    /* A step near the threshold is slow only in some runs, so the mean can be surer than its part.
     */
    double beyond_ns = growth(total_of(diff, TOTAL_MEAN_STEP)) - growth(total_of(diff, TOTAL_STEP));
    return size_ns >= LEAST_CHANGE * step_ns &&
           (comparison->changed || (verdict_total(diff) == TOTAL_MEAN_STEP &&
                                    growth(comparison) / beyond_ns >= MAIN_CAUSE_SHARE));
}

static bool is_minor_total(const struct diff *diff, const struct change *change)
{
    const struct comparison *lead = &change->of[change->lead];
    if (is_by_step(diff) && change->total == TOTAL_MEAN_STEP)
        return !(lead->family == FAMILY_STEADY && lead->changed) && !is_notable(diff, TOTAL_SLOW) &&
               !is_notable(diff, TOTAL_BETWEEN);
    if (is_by_step(diff) && totals[change->total].scope == IN_STEPS && change->total != TOTAL_STEP)
        return !is_notable(diff, change->total);
    if (!totals[change->total].is_minor)
        return !lead->measured;
    if (change->total == TOTAL_OUTSIDE)
        return !lead->changed ||
               fabs(growth(lead)) < LEAST_CHANGE * total_of(diff, TOTAL_STEADY)->estimate.old;
    return !lead->changed || (!diff->confirmed && change->lead == MEASURE_TIME);
}

static bool is_small(const struct diff *diff, const struct change *change)
{
    if (change->warmup)
        return fabs(change->impact_ns) < LEAST_CHANGE * total_of(diff, TOTAL_WARMUP)->estimate.old;
    return !diff->confirmed && change->status == STATUS_CHANGED &&
           measures[change->lead].unit == UNIT_NS && change->subject != SUBJECT_RANK &&
           fabs(change->impact_ns) < LEAST_SIZE * total_of(diff, TOTAL_STEADY)->estimate.old;
}

static char *key_of(const struct change *change, enum measure lead)
{
    return format_text("%d %d %s", change->warmup, lead, site_now(change));
}

static void note_told(struct map *told, const struct change *change, enum measure lead)
{
    char *key = key_of(change, lead);
    map_obtain(told, key, strlen(key), 0);
    free(key);
}

void mark_minor(struct diff *diff)
{
    struct map told = {0};
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        if (each->subject == SUBJECT_TOTAL || each->subject > SUBJECT_CALL ||
            each->status == STATUS_SAME)
            continue;
        note_told(&told, each, each->lead);
        if (each->status == STATUS_MOVED)
            note_told(&told, each, MEASURE_COUNT);
    }
    bool queue_told = false;
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        char *key = key_of(each, each->lead);
        bool is_told = each->subject == SUBJECT_SITE && map_find(&told, key, strlen(key));
        free(key);
        is_told |= each->subject == SUBJECT_NODE && each->section == SECTION_EFFECTS;
        /* All work stands in the same queues, so one example does. */
        if (each->section == SECTION_EFFECTS && each->lead == MEASURE_QUEUE && !is_told) {
            is_told = queue_told;
            queue_told = true;
        }
        each->is_minor = each->subject == SUBJECT_TOTAL
                             ? is_minor_total(diff, each)
                             : is_told || each->part_of || is_small(diff, each);
    }
    map_clear(&told, NULL);
}
