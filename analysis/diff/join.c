/* Pairs the entries of the two ledgers, and estimates how each figure changed. */
#include "analysis/diff/diff.h"

#include "analysis/support/containers.h"

/* A pair's figures: for each measure, the old runs and then the new. */
struct grid {
    size_t runs[SIDES], all_runs;
    double *values;
};

static double *row_of(const struct grid *grid, enum measure measure)
{
    return grid->values + measure * grid->all_runs;
}

static struct grid grid_of(const struct diff *diff, const struct entry *const entries[SIDES])
{
    struct grid grid = {.runs = {diff->sides[OLD].ledger.runs, diff->sides[NEW].ledger.runs}};
    grid.all_runs = grid.runs[OLD] + grid.runs[NEW];
    grid.values = allocate_array(grid.all_runs, ALL_MEASURES * sizeof(double));
    for (enum side_id side = 0; side < SIDES; side++)
        for (enum measure measure = 0; entries[side] && measure < ALL_MEASURES; measure++)
            memcpy(row_of(&grid, measure) + (side == NEW ? grid.runs[OLD] : 0),
                   entry_values(&diff->sides[side].ledger, entries[side], measure),
                   grid.runs[side] * sizeof(double));
    return grid;
}

static bool is_empty(const struct grid *grid)
{
    for (size_t i = 0; i < SHOWN_MEASURES * grid->all_runs; i++)
        if (grid->values[i] > 0)
            return false;
    return true;
}

/* Warm-up ends at the last first launch, so a new kernel moves its end, and calls cross from one
 * stage to the other. If every run made as many in all, they get the same number in this stage.
 * Gives the most that crossed. */
static double undo_shift(const struct grid *grid)
{
    const double *whole = row_of(grid, MEASURE_WHOLE), *count = row_of(grid, MEASURE_COUNT);
    size_t model = 0;
    for (size_t run = grid->all_runs; run-- > 0;) {
        if (whole[run] == 0 || !is_same_number(whole[run], *whole))
            return 0;
        model = count[run] > 0 ? run : model;
    }
    double shifted = 0;
    for (size_t run = 0; run < grid->all_runs; run++) {
        double had = count[run];
        if (is_same_number(had, count[model]))
            continue;
        shifted = fmax(shifted, fabs(had - count[model]));
        for (enum measure measure = 0; measure < MEASURE_WHOLE; measure++) {
            double *row = row_of(grid, measure);
            row[run] = had > 0 ? row[run] / had * count[model] : row[model];
        }
    }
    return shifted;
}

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

static void estimate_all(const struct diff *diff, struct change *change, const struct grid *grid)
{
    bool is_total = change->subject == SUBJECT_TOTAL, untimed = false;
    for (enum side_id side = 0; side < SIDES; side++)
        untimed |=
            diff->sides[side].untimed || (change->entries[side] && change->entries[side]->untimed);
    unsigned wanted =
        is_total ? 1U << totals[change->total].measure : subjects[change->subject].measures;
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
}

/* `total` is TOTAL_COUNT if it is not one. */
static void add_change(struct diff *diff, const struct entry *old, const struct entry *new,
                       enum total total)
{
    const struct entry *entries[SIDES] = {old, new}, *either = new ? new : old;
    struct grid grid = grid_of(diff, entries);
    if (total != TOTAL_COUNT || !is_empty(&grid)) {
        size_t number = map_count(&diff->changes);
        struct change *change = map_add(&diff->changes, &number, sizeof number, sizeof *change);
        *change = (struct change){
            .entries = {old, new},
            .subject = either->subject,
            .total = total,
            .warmup = either->warmup,
            .name = either->name ? either->name : either->identity,
            .symbol = either->symbol ? either->symbol : "",
            .sites = {old && old->spot ? old->spot->label : "",
                      new &&new->spot ? new->spot->label : ""},
        };
        double shifted = undo_shift(&grid);
        if (change->subject == SUBJECT_KERNEL && !change->warmup)
            diff->shifted_launches += shifted;
        estimate_all(diff, change, &grid);
        if (total != TOTAL_COUNT)
            diff->totals[total] = change;
    }
    free(grid.values);
}

static struct entry *twin_in(const struct ledger *ledger, const struct entry *entry)
{
    if (entry->spot && !entry->spot->match)
        return NULL;
    return ledger_find(ledger, entry->subject, entry->warmup, entry->identity,
                       entry->spot ? entry->spot->match : NULL);
}

/* Kernels of one name and stage whose symbols are on one side only. */
struct namesakes {
    const struct entry *entries[SIDES];
    size_t count[SIDES];
};

static struct namesakes *namesakes_of(struct map *names, const struct entry *entry)
{
    char *key = format_text("%d%s", entry->warmup, entry->name);
    struct namesakes *namesakes = map_obtain(names, key, strlen(key), sizeof *namesakes);
    free(key);
    return namesakes;
}

/* A kernel that gains a parameter gets another symbol. A trace may also have lost that column. */
static const struct entry *namesake(struct map *names, const struct entry *entry,
                                    enum side_id other)
{
    if (entry->subject != SUBJECT_KERNEL)
        return NULL;
    const struct namesakes *found = namesakes_of(names, entry);
    return found->count[OLD] == 1 && found->count[NEW] == 1 ? found->entries[other] : NULL;
}

void join_ledgers(struct diff *diff)
{
    struct ledger *ledgers[SIDES] = {&diff->sides[OLD].ledger, &diff->sides[NEW].ledger};
    for (enum total total = 0; total < TOTAL_COUNT; total++)
        add_change(diff, ledger_entry(ledgers[OLD], SUBJECT_TOTAL, false, totals[total].key, NULL),
                   ledger_entry(ledgers[NEW], SUBJECT_TOTAL, false, totals[total].key, NULL),
                   total);
    struct map names = {0};
    for (enum side_id side = 0; side < SIDES; side++) {
        for (struct entry *each = map_first(&ledgers[side]->entries); each; each = map_next(each)) {
            if (each->subject != SUBJECT_KERNEL || twin_in(ledgers[!side], each))
                continue;
            struct namesakes *namesakes = namesakes_of(&names, each);
            namesakes->entries[side] = each;
            namesakes->count[side]++;
        }
    }
    bool has_ranks = diff->sides[OLD].ranks > 1 || diff->sides[NEW].ranks > 1;
    for (enum side_id side = 0; side < SIDES; side++) {
        for (struct entry *each = map_first(&ledgers[side]->entries); each; each = map_next(each)) {
            if (each->subject == SUBJECT_TOTAL || (each->subject == SUBJECT_RANK && !has_ranks))
                continue;
            const struct entry *twin = twin_in(ledgers[!side], each);
            twin = twin ? twin : namesake(&names, each, (enum side_id) !side);
            if (side == OLD)
                add_change(diff, each, twin, TOTAL_COUNT);
            else if (!twin)
                add_change(diff, NULL, each, TOTAL_COUNT);
        }
    }
    map_clear(&names, NULL);
}
