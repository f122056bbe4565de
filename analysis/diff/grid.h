/* The figures of one thing on both sides: for each measure, the old runs and then the new. */
#ifndef SYNCPROF_DIFF_GRID_H
#define SYNCPROF_DIFF_GRID_H

#include "analysis/diff/diff.h"

struct grid {
    const struct entry *entries[SIDES]; /* NULL on a side that has none */
    const struct entry *either;
    size_t runs[SIDES], all_runs;
    double *values;
};

static inline double *row_of(const struct grid *grid, enum measure measure)
{
    return grid->values + measure * grid->all_runs;
}

/* Takes out what differs only because of where the steady state begins or ends, and sums the
 * counts into their totals. The first TOTAL_COUNT grids are the totals. */
void even_out(struct diff *diff, struct grid *grids, size_t count);

/* Fills in the change's comparisons. */
void estimate_grid(const struct diff *diff, const struct grid *grid, struct change *change);

#endif
