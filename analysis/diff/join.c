/* Pairs the entries of the two ledgers, and makes a change of each pair. */
#include "analysis/diff/grid.h"

#include "analysis/support/containers.h"

struct pairs {
    struct grid *grids;
    size_t count;
};

static void add_pair(struct pairs *pairs, const struct diff *diff, const struct entry *old,
                     const struct entry *new)
{
    const struct entry *entries[SIDES] = {old, new};
    struct grid grid = {.entries = {old, new},
                        .either = new ? new : old,
                        .runs = {diff->sides[OLD].ledger.runs, diff->sides[NEW].ledger.runs}};
    grid.all_runs = grid.runs[OLD] + grid.runs[NEW];
    grid.values = allocate_array(grid.all_runs, ALL_MEASURES * sizeof(double));
    for (enum side_id side = 0; side < SIDES; side++)
        for (enum measure measure = 0; entries[side] && measure < ALL_MEASURES; measure++)
            memcpy(row_of(&grid, measure) + (side == NEW ? grid.runs[OLD] : 0),
                   entry_values(&diff->sides[side].ledger, entries[side], measure),
                   grid.runs[side] * sizeof(double));
    pairs->grids = make_room(pairs->grids, pairs->count, sizeof grid);
    pairs->grids[pairs->count++] = grid;
}

static bool is_empty(const struct grid *grid)
{
    for (size_t i = 0; i < SHOWN_MEASURES * grid->all_runs; i++)
        if (grid->values[i] > 0)
            return false;
    return true;
}

static const char *site_of_entry(const struct entry *entry)
{
    return entry && entry->spot ? entry->spot->label : "";
}

/* `total` is TOTAL_COUNT if it is not one. */
static void add_change(struct diff *diff, const struct grid *grid, enum total total)
{
    const struct entry *either = grid->either;
    size_t number = map_count(&diff->changes);
    struct change *change = map_add(&diff->changes, &number, sizeof number, sizeof *change);
    *change = (struct change){
        .entries = {grid->entries[OLD], grid->entries[NEW]},
        .subject = either->subject,
        .total = total,
        .warmup = either->warmup,
        .name = either->name ? either->name : either->identity,
        .symbol = either->symbol ? either->symbol : "",
        .sites = {site_of_entry(grid->entries[OLD]), site_of_entry(grid->entries[NEW])},
    };
    estimate_grid(diff, grid, change);
    if (total != TOTAL_COUNT)
        diff->totals[total] = change;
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
    char *key = format_text("%d %d%s", entry->subject, entry->warmup, entry->name);
    struct namesakes *namesakes = map_obtain(names, key, strlen(key), sizeof *namesakes);
    free(key);
    return namesakes;
}

/* A kernel that gains a parameter gets another symbol. A trace may also have lost that column. */
static const struct entry *namesake(struct map *names, const struct entry *entry,
                                    enum side_id other)
{
    if (!is_kernel(entry))
        return NULL;
    const struct namesakes *found = namesakes_of(names, entry);
    return found->count[OLD] == 1 && found->count[NEW] == 1 ? found->entries[other] : NULL;
}

static struct pairs pair_entries(struct diff *diff)
{
    struct pairs pairs = {0};
    struct ledger *ledgers[SIDES] = {&diff->sides[OLD].ledger, &diff->sides[NEW].ledger};
    for (enum total total = 0; total < TOTAL_COUNT; total++)
        add_pair(&pairs, diff,
                 ledger_entry(ledgers[OLD], SUBJECT_TOTAL, false, totals[total].key, NULL),
                 ledger_entry(ledgers[NEW], SUBJECT_TOTAL, false, totals[total].key, NULL));
    struct map names = {0};
    for (enum side_id side = 0; side < SIDES; side++) {
        for (struct entry *each = map_first(&ledgers[side]->entries); each; each = map_next(each)) {
            if (!is_kernel(each) || twin_in(ledgers[!side], each))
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
                add_pair(&pairs, diff, each, twin);
            else if (!twin)
                add_pair(&pairs, diff, NULL, each);
        }
    }
    map_clear(&names, NULL);
    return pairs;
}

void join_ledgers(struct diff *diff)
{
    match_graphs(diff);
    struct pairs pairs = pair_entries(diff);
    even_out(diff, pairs.grids, pairs.count);
    for (size_t i = 0; i < pairs.count; i++) {
        if (i < TOTAL_COUNT || !is_empty(&pairs.grids[i]))
            add_change(diff, &pairs.grids[i], i < TOTAL_COUNT ? (enum total)i : TOTAL_COUNT);
        free(pairs.grids[i].values);
    }
    free(pairs.grids);
}
