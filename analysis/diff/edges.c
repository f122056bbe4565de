/* Warm-up ends at a first launch, so a new kernel can move its end, and some of the loop crosses
 * from one stage to the other. With --per, runs of different length end at different points of what
 * happens every few steps. Neither is a change. */
#include "analysis/diff/grid.h"

static bool is_steady_kernel(const struct grid *grid)
{
    return grid->either->subject == SUBJECT_KERNEL && !grid->either->warmup;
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
static double length_of(const struct grid *grids, size_t count, size_t run)
{
    double launches = 0, first_launches = 0;
    for (const struct grid *grid = grids; grid < grids + count; grid++) {
        const double *counts = row_of(grid, MEASURE_COUNT);
        if (is_steady_kernel(grid) && is_constant(grid) &&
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
        double length = length_of(grids, count, run);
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

static void add_row(const struct grid *total, const struct grid *grid, enum measure measure)
{
    for (size_t run = 0; run < grid->all_runs; run++)
        row_of(total, measure)[run] += row_of(grid, measure)[run];
}

void even_out(struct diff *diff, struct grid *grids, size_t count)
{
    if (!diff->per)
        undo_shifts(diff, grids, count);
    for (const struct grid *grid = grids + TOTAL_COUNT; grid < grids + count; grid++) {
        if (differ_in_steps(diff))
            forgive_last_steps(diff, grid);
        for (enum total total = 0; total < TOTAL_COUNT && !grid->either->warmup; total++)
            if (grid->either->totals >> total & 1)
                add_row(&grids[total], grid, totals[total].measure);
    }
}
