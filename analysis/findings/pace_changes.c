#include "analysis/findings/pace_changes.h"

#include "analysis/study/bursts.h"
#include "analysis/support/quantile.h"

#include <math.h>

/* A pace is the median of up to this many bursts' medians. */
#define PACE_BURSTS 16
/* A machine drifts by up to a fifth between bursts. So a change takes the first of these if it has
 * this many bursts on each side, the second if it has fewer, and the third with one on each. One
 * slow burst that has passed takes the last. */
#define SURE_BURSTS 3
#define SLOWDOWN_PERCENT 125
#define FRESH_SLOWDOWN_PERCENT 135
#define BARE_SLOWDOWN_PERCENT 150
#define LONE_BURST_PERCENT 200
/* It is also this many standard errors, going by how bursts differ and by how steps do. */
#define BURST_ERRORS 4
#define STEP_ERRORS 6
/* Of normal noise: its standard deviation in median deviations, and a median's error in a mean's.
 */
#define DEVIATION_SCALE 1.48
#define MEDIAN_ERROR 1.25
/* Fewer slow steps may be a stall, and fewer quick ones chance. A spell that has passed takes the
 * second, since a loader needs a few steps to catch up after a stall. */
#define FEWEST_STEPS 3
#define FEWEST_SPELL_STEPS 8

/* The bursts that have steps after warm-up. */
struct paces {
    const struct burst *bursts;
    int64_t *medians_ns;
    size_t count;
};

static int64_t pace_ns(const struct paces *paces, size_t from, size_t to)
{
    return rank_median((struct ranked){paces->medians_ns + from, NULL, to - from});
}

static struct step_run steps_in(const struct paces *paces, size_t from, size_t to)
{
    const struct burst *last = &paces->bursts[to - 1];
    const struct step *first = paces->bursts[from].first + paces->bursts[from].pace.warmup;
    return (struct step_run){first, (size_t)(last->first + last->count - first)};
}

static size_t back_by(size_t at, size_t bursts, size_t floor)
{
    return at - floor > bursts ? at - bursts : floor;
}

static size_t on_by(size_t at, size_t bursts, size_t ceiling)
{
    return ceiling - at > bursts ? at + bursts : ceiling;
}

/* Where the run of bursts ends that reach a level. One that does not ends none, unless it is last.
 */
static size_t end_of_run(const struct paces *paces, size_t from, int64_t level_ns)
{
    size_t end = from + 1;
    for (size_t i = end; i < paces->count && i < end + SURE_BURSTS - 1; i++)
        end = paces->medians_ns[i] >= level_ns ? i + 1 : end;
    return end;
}

/* The standard deviation of some times, which it overwrites. */
static double spread_of(int64_t *times_ns, size_t count)
{
    int64_t median_ns = rank_median((struct ranked){times_ns, NULL, count});
    for (size_t i = 0; i < count; i++)
        times_ns[i] = llabs(times_ns[i] - median_ns);
    return DEVIATION_SCALE * (double)rank_median((struct ranked){times_ns, NULL, count});
}

static double spread_of_steps(struct step_run run)
{
    int64_t *times_ns = allocate_array(run.count, sizeof *times_ns);
    for (size_t i = 0; i < run.count; i++)
        times_ns[i] = run.first[i].time_ns;
    double spread = spread_of(times_ns, run.count);
    free(times_ns);
    return spread;
}

static double error_of_difference(double spread, size_t one_count, size_t other_count)
{
    return spread * sqrt(1 / (double)one_count + 1 / (double)other_count);
}

/* The bursts from `from` are compared with those from `at`. */
struct sides {
    size_t from, at, to;
};

static int least_percent(struct sides sides, bool has_ended)
{
    size_t before = sides.at - sides.from, after = sides.to - sides.at;
    if (after == 1 && has_ended)
        return LONE_BURST_PERCENT;
    if (before == 1)
        return BARE_SLOWDOWN_PERCENT;
    return before < SURE_BURSTS || after < SURE_BURSTS ? FRESH_SLOWDOWN_PERCENT : SLOWDOWN_PERCENT;
}

static bool is_beyond_chance(const struct paces *paces, struct sides sides,
                             const struct pace_change *change)
{
    size_t before = sides.at - sides.from, after = sides.to - sides.at;
    int64_t medians_ns[PACE_BURSTS];
    memcpy(medians_ns, paces->medians_ns + sides.from, before * sizeof *medians_ns);
    double rise_ns = (double)(change->after_ns - change->before_ns);
    return change->before.count >= FEWEST_STEPS &&
           change->after.count >= (change->has_ended ? FEWEST_SPELL_STEPS : FEWEST_STEPS) &&
           reaches(change->after_ns, least_percent(sides, change->has_ended), change->before_ns) &&
           rise_ns >=
               BURST_ERRORS * error_of_difference(spread_of(medians_ns, before), before, after) &&
           rise_ns >=
               STEP_ERRORS * error_of_difference(MEDIAN_ERROR * spread_of_steps(change->before),
                                                 change->before.count, change->after.count);
}

/* Otherwise the steps creep. */
static bool is_sudden(const struct paces *paces, struct sides sides, int64_t rise_ns)
{
    int64_t jump_ns = pace_ns(paces, sides.at, on_by(sides.at, SURE_BURSTS, sides.to)) -
                      pace_ns(paces, back_by(sides.at, SURE_BURSTS, sides.from), sides.at);
    return reaches(jump_ns, ONE_RISE_PERCENT, rise_ns);
}

/* Where the pace passes a level, going `way`, near the start of the burst `at`. A step or two on
 * the wrong side of a pause may be chance. */
static struct turning turning_at(const struct paces *paces, size_t at, int64_t level_ns,
                                 int64_t way, bool pauses)
{
    struct step_run run = steps_in(paces, at - 1, at + 1);
    const struct step *best = run.first;
    int64_t score = 0, best_score = 0, edge_score = 0;
    for (const struct step *step = run.first + 1; step < run.first + run.count; step++) {
        score += step[-1].time_ns < level_ns ? way : -way;
        edge_score = step == paces->bursts[at].first ? score : edge_score;
        if (best == run.first || score > best_score) {
            best = step;
            best_score = score;
        }
    }
    const struct step *edge = paces->bursts[at].first;
    if (!pauses || best_score - edge_score >= FEWEST_STEPS)
        return (struct turning){best, best};
    best = best_score == edge_score ? edge : best;
    return best < edge ? (struct turning){best, edge} : (struct turning){edge, best};
}

/* Unless that would leave nothing. */
static void clip(struct step_run *run, const struct step *from, const struct step *to)
{
    from = from > run->first ? from : run->first;
    to = to < run->first + run->count ? to : run->first + run->count;
    if (from < to)
        *run = (struct step_run){from, (size_t)(to - from)};
}

/* Gives where its slow bursts end; or 0 if no change begins at `at`. */
static size_t find_change(struct pace_change *change, const struct paces *paces, size_t floor,
                          size_t at, bool pauses)
{
    struct sides sides = {back_by(at, PACE_BURSTS, floor), at, 0};
    int64_t before_ns = pace_ns(paces, sides.from, at);
    int64_t level_ns = (before_ns + scale(before_ns, SLOWDOWN_PERCENT, 100)) / 2;
    if (paces->medians_ns[at] < level_ns)
        return 0;
    /* The level is half-way to the new pace, which is known only from the run. */
    struct paces near = {paces->bursts, paces->medians_ns, on_by(at, PACE_BURSTS, paces->count)};
    level_ns = (before_ns + pace_ns(paces, at, end_of_run(&near, at, level_ns))) / 2;
    if (paces->medians_ns[at] < level_ns || paces->medians_ns[at - 1] >= level_ns)
        return 0;
    size_t end = end_of_run(paces, at, level_ns);
    /* A single quick burst at the end may be chance too, unless it is as quick as before. */
    if (end + 1 == paces->count && end - at >= SURE_BURSTS &&
        paces->medians_ns[end] > (before_ns + level_ns) / 2)
        end++;
    sides.to = on_by(at, PACE_BURSTS, end);
    /* What follows a further rise is another change. */
    for (size_t i = at + 2; i < sides.to; i++)
        if (reaches(paces->medians_ns[i], BARE_SLOWDOWN_PERCENT, pace_ns(paces, at, i)))
            sides.to = i;
    *change = (struct pace_change){.before_ns = before_ns,
                                   .after_ns = pace_ns(paces, at, sides.to),
                                   .before = steps_in(paces, sides.from, at),
                                   .after = steps_in(paces, at, sides.to),
                                   .slow_bursts = end - at,
                                   .has_ended = end < paces->count};
    if (!is_sudden(paces, sides, change->after_ns - before_ns) ||
        !is_beyond_chance(paces, sides, change))
        return 0;
    struct step_run all = steps_in(paces, at, end);
    change->onset = turning_at(paces, at, level_ns, 1, pauses);
    if (change->has_ended)
        change->recovery = turning_at(paces, end, level_ns, -1, pauses);
    const struct step *first = change->onset.latest;
    const struct step *last = change->has_ended ? change->recovery.earliest : all.first + all.count;
    change->slow = first < last ? (struct step_run){first, (size_t)(last - first)} : all;
    clip(&change->before, change->before.first, change->onset.earliest);
    clip(&change->after, change->slow.first, change->slow.first + change->slow.count);
    return end;
}

struct pace_change *pace_changes_of(const struct study *study, size_t *count)
{
    struct bursts bursts = bursts_of(study);
    struct paces paces = {bursts.list, allocate_array(bursts.count, sizeof(int64_t)), 0};
    for (size_t i = 0; i < bursts.count; i++) {
        if (bursts.list[i].pace.count > bursts.list[i].pace.warmup) {
            paces.medians_ns[paces.count] = bursts.list[i].pace.median_ns;
            bursts.list[paces.count++] = bursts.list[i];
        }
    }
    struct pace_change *changes = NULL, change;
    *count = 0;
    for (size_t floor = 0, at = 1; at < paces.count; at++) {
        size_t end = find_change(&change, &paces, floor, at, !bursts.are_stretches);
        if (!end)
            continue;
        changes = make_room(changes, *count, sizeof change);
        changes[(*count)++] = change;
        floor = at = change.has_ended ? end : at;
    }
    if (*count)
        changes[*count - 1].is_last = true;
    free(paces.medians_ns);
    free(bursts.list);
    return changes;
}
