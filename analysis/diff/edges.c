/* Warm-up ends at a first launch, so a new kernel can move its end, and some of the loop crosses
 * from one stage to the other. By step or with --per, runs of different length end at different
 * points of what happens every few steps. Neither is a change. */
#include "analysis/diff/grid.h"

/* A graph that is captured again has one more first launch, but its nodes run as often. */
static bool is_steady_kernel(const struct grid *grid, bool by_nodes)
{
    return is_kernel(grid->either) && !grid->either->warmup &&
           !(by_nodes && grid->either->is_graph);
}

/* Whether every run made as many of these calls in all. */
static bool is_constant(const struct grid *grid)
{
    const double *whole = row_of(grid, MEASURE_WHOLE);
    for (size_t run = 0; run < grid->all_runs; run++)
        if (whole[run] == 0 || !is_same_number(whole[run], *whole))
            return false;
    return true;
}

/* How long a run's steady state is beside the first run's, by the kernels of its loop. One that
 * is far off was moved by the program, into the loop or out of it. */
static double length_of(const struct grid *grids, size_t count, size_t run, bool by_nodes)
{
    double launches = 0, first_launches = 0;
    for (const struct grid *grid = grids; grid < grids + count; grid++) {
        const double *counts = row_of(grid, MEASURE_COUNT);
        if (is_steady_kernel(grid, by_nodes) && is_constant(grid) &&
            fmin(counts[run], *counts) >= (1 - LARGEST_SHIFT) * fmax(counts[run], *counts)) {
            launches += counts[run];
            first_launches += *counts;
        }
    }
    return launches > 0 && !is_same_number(launches, first_launches) ? launches / first_launches
                                                                     : 1;
}

static bool have_other_kernels(const struct grid *grids, size_t count)
{
    for (const struct grid *grid = grids; grid < grids + count; grid++)
        if (grid->either->subject == SUBJECT_KERNEL && !(grid->entries[OLD] && grid->entries[NEW]))
            return true;
    return false;
}

/* Gives a run the first run's count, and as much of the rest as goes with that. */
static void match_first_run(const struct grid *grid, size_t run)
{
    double had = row_of(grid, MEASURE_COUNT)[run], wanted = *row_of(grid, MEASURE_COUNT);
    for (enum measure measure = 0; measure < MEASURE_WHOLE && !is_same_number(had, wanted);
         measure++) {
        double *row = row_of(grid, measure);
        row[run] = had > 0 ? row[run] / had * wanted : *row;
    }
}

static bool crossed_with_the_edge(const struct grid *grid, size_t run, double length)
{
    const double *counts = row_of(grid, MEASURE_COUNT);
    return is_constant(grid) &&
           fabs(counts[run] - *counts) <=
               CALLS_AT_AN_EDGE + 2 * fabs(length - 1) * *row_of(grid, MEASURE_WHOLE);
}

static void undo_shifts(struct diff *diff, struct grid *grids, size_t count)
{
    bool may_have_moved = have_other_kernels(grids, count);
    for (size_t run = 1; run < grids->all_runs; run++) {
        double length = length_of(grids, count, run, compares_nodes(diff));
        diff->shift = fmax(diff->shift, fabs(length - 1));
        for (enum total total = TOTAL_STEADY; total < TOTAL_COUNT; total++)
            row_of(&grids[total], MEASURE_TIME)[run] /= length;
        for (size_t i = TOTAL_COUNT; i < count && (may_have_moved || length != 1); i++)
            if (crossed_with_the_edge(&grids[i], run, length))
                match_first_run(&grids[i], run);
    }
}

static void forgive_last_steps(const struct diff *diff, const struct grid *grid)
{
    double steps = fmin(diff->sides[OLD].occurrences, diff->sides[NEW].occurrences);
    const double *counts = row_of(grid, MEASURE_COUNT);
    for (size_t run = 1; run < grid->all_runs && !grid->either->warmup; run++)
        if (*counts > 0 && counts[run] > 0 && fabs(counts[run] - *counts) * steps < 1)
            match_first_run(grid, run);
}

static bool is_within(const double *row, size_t run, double slack)
{
    return fabs(row[run] - *row) < slack && !is_same_number(fabs(row[run] - *row), slack);
}

/* What comes only in some steps, such as a log line, also crosses between the typical steps and the
 * slow ones as their times vary. So its count in all of them together is tried too. */
static void forgive_odd_steps(const struct diff *diff, const struct grid *grid)
{
    const double *spreads = row_of(grid, MEASURE_SPREAD);
    const struct loop_facts *old = &diff->sides[OLD].loop, *new = &diff->sides[NEW].loop;
    double turns = is_same_number(old->typical, new->typical) && have_own_lengths(diff) &&
                           !differ_in_steps(diff)
                       ? 1
                       : RAGGED_TURNS;
    for (size_t run = 1; run < grid->all_runs; run++) {
        double slack =
            turns * fmax(spreads[run], *spreads) / (fmin(old->typical, new->typical) - 1);
        if (is_within(row_of(grid, MEASURE_COUNT), run, slack) ||
            is_within(row_of(grid, MEASURE_WHOLE), run, slack))
            match_first_run(grid, run);
    }
}

static double mean_on(const struct grid *grid, enum measure measure, enum side_id side)
{
    const double *row = row_of(grid, measure) + (side == NEW ? grid->runs[OLD] : 0);
    double sum = 0;
    for (size_t run = 0; run < grid->runs[side]; run++)
        sum += row[run];
    return sum / (double)grid->runs[side];
}

/* Slow steps and evaluations are no more frequent in a longer run if it has as many, or as many as
 * the shorter one's rate allows. The longer run is then given that rate, at its own cost for each.
 */
static void forgive_length(const struct diff *diff, const struct grid *grid)
{
    const double steps[SIDES] = {diff->sides[OLD].loop.counted, diff->sides[NEW].loop.counted};
    enum side_id longer = steps[NEW] > steps[OLD] ? NEW : OLD, shorter = (enum side_id) !longer;
    double rate = mean_on(grid, MEASURE_WHOLE, longer);
    double wanted = mean_on(grid, MEASURE_WHOLE, shorter), had = wanted * steps[shorter];
    if (rate == 0 || steps[shorter] >= ALIKE_RUNS_SHARE * steps[longer] ||
        (fabs(rate * steps[shorter] - had) >= 1 && round(rate * steps[longer] - had) != 0))
        return;
    double *times_ns = row_of(grid, MEASURE_TIME) + (longer == NEW ? grid->runs[OLD] : 0);
    for (size_t run = 0; run < grid->runs[longer]; run++)
        times_ns[run] *= wanted / rate;
}

static void add_row(const struct grid *total, const struct grid *grid, enum measure measure)
{
    for (size_t run = 0; run < grid->all_runs; run++)
        row_of(total, measure)[run] += row_of(grid, measure)[run];
}

void even_out(struct diff *diff, struct grid *grids, size_t count)
{
    if (is_by_step(diff)) {
        for (enum total total = TOTAL_SLOW; total <= TOTAL_BETWEEN; total++) {
            forgive_length(diff, &grids[total]);
            add_row(&grids[TOTAL_MEAN_STEP], &grids[total], MEASURE_TIME);
        }
    } else if (!diff->per) {
        undo_shifts(diff, grids, count);
    }
    for (const struct grid *grid = grids + TOTAL_COUNT; grid < grids + count; grid++) {
        if (is_by_step(diff))
            forgive_odd_steps(diff, grid);
        else if (differ_in_steps(diff))
            forgive_last_steps(diff, grid);
        for (enum total total = 0; total < TOTAL_COUNT && !grid->either->warmup; total++)
            if (grid->either->totals >> total & 1)
                add_row(&grids[total], grid, totals[total].measure);
    }
}
