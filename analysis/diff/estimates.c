/* Estimates how each figure of one thing changed. */
#include "analysis/diff/grid.h"

#include "analysis/support/memory.h"

#include <stdlib.h>

static struct comparison compare(const struct grid *grid, const double *values)
{
    return (struct comparison){
        .estimate =
            estimate_change(values, grid->runs[OLD], values + grid->runs[OLD], grid->runs[NEW]),
        .measured = true};
}

/* Runs that have nothing to divide by are left out. */
static struct comparison compare_means(const struct grid *grid, enum measure sum,
                                       enum measure count)
{
    struct grid kept = {0};
    double *means = allocate_array(grid->all_runs, sizeof *means);
    for (size_t run = 0; run < grid->all_runs; run++) {
        if (row_of(grid, count)[run] > 0) {
            means[kept.all_runs++] = row_of(grid, sum)[run] / row_of(grid, count)[run];
            kept.runs[run < grid->runs[OLD] ? OLD : NEW]++;
        }
    }
    struct comparison comparison =
        kept.runs[OLD] && kept.runs[NEW] ? compare(&kept, means) : (struct comparison){0};
    free(means);
    return comparison;
}

static bool needs_gpu_times(const struct change *change, enum measure measure)
{
    if (change->subject == SUBJECT_TOTAL)
        return change->total == TOTAL_GPU_BUSY || change->total == TOTAL_GPU_IDLE;
    return measure == MEASURE_EXEC || measure == MEASURE_IDLE;
}

void estimate_grid(const struct diff *diff, const struct grid *grid, struct change *change)
{
    bool is_total = change->subject == SUBJECT_TOTAL, untimed = false;
    for (enum side_id side = 0; side < SIDES; side++)
        untimed |=
            diff->sides[side].untimed || (change->entries[side] && change->entries[side]->untimed);
    unsigned wanted =
        is_total ? 1U << totals[change->total].measure : subjects[change->subject].measures;
    if (diff->sides[OLD].ledger.lacks_bytes || diff->sides[NEW].ledger.lacks_bytes)
        wanted &= ~(1U << MEASURE_BYTES);
    for (enum measure measure = 0; measure < SHOWN_MEASURES; measure++)
        if ((wanted >> measure & 1) && !(untimed && needs_gpu_times(change, measure)))
            change->of[measure] = measure == MEASURE_QUEUE
                                      ? compare_means(grid, MEASURE_QUEUE, MEASURE_QUEUED)
                                      : compare(grid, row_of(grid, measure));
    for (enum per_call each = 0; each < PER_CALL_COUNT; each++)
        if (change->subject <= SUBJECT_CALL && change->of[measure_per_call(each)].measured)
            change->each[each] = compare_means(grid, measure_per_call(each), MEASURE_COUNT);
    struct comparison dispatch = compare(grid, row_of(grid, MEASURE_DISPATCH));
    change->dispatch_ns = growth(&dispatch);
    struct comparison inside = compare(grid, row_of(grid, MEASURE_INSIDE));
    change->inside_ns = growth(&inside);
}
