#include "analysis/diff/align.h"

#include "analysis/diff/side.h"
#include "analysis/support/containers.h"
#include "analysis/support/measure.h"

#include <math.h>

/* What is called at a spot counts from 0 to 1. These only decide between equals. */
#define SAME_COUNT_SCORE 0.1
#define SAME_LINE_SCORE 0.01
/* Past this, a function is generated code, and its spots are matched only by what they do. */
#define MOST_PAIRS ((size_t)1 << 22)

/* The spots of both sides that have something in common. */
struct bucket {
    struct spot **spots[SIDES];
    size_t count[SIDES];
};

static double likeness(const struct spot *a, const struct spot *b)
{
    size_t shared = 0;
    for (const struct doing *each = map_first(&a->doings); each; each = map_next(each))
        shared += map_find(&b->doings, each, sizeof *each) != NULL;
    if (!shared)
        return strcmp(a->label, b->label) == 0 ? SAME_LINE_SCORE : 0;
    size_t all = map_count(&a->doings) + map_count(&b->doings) - shared;
    return (double)shared / (double)all +
           SAME_COUNT_SCORE * (fmin(a->calls, b->calls) + 1) / (fmax(a->calls, b->calls) + 1) +
           SAME_LINE_SCORE / (1 + fabs((double)a->line - (double)b->line));
}

static void match(struct spot *old, struct spot *new)
{
    old->match = new;
    new->match = old;
}

/* The pairs that keep the order of the lines and are most alike in sum. */
static void match_in_order(const struct bucket *bucket)
{
    size_t rows = bucket->count[OLD], columns = bucket->count[NEW], width = columns + 1;
    if (rows * columns > MOST_PAIRS)
        return;
    double *best = allocate_array((rows + 1) * width, sizeof *best); /* from each pair onwards */
    for (size_t i = rows; i-- > 0;)
        for (size_t j = columns; j-- > 0;)
            best[i * width + j] = fmax(fmax(best[(i + 1) * width + j], best[i * width + j + 1]),
                                       best[(i + 1) * width + j + 1] +
                                           likeness(bucket->spots[OLD][i], bucket->spots[NEW][j]));
    for (size_t i = 0, j = 0; i < rows && j < columns;) {
        if (best[i * width + j] == best[(i + 1) * width + j])
            i++;
        else if (best[i * width + j] == best[i * width + j + 1])
            j++;
        else
            match(bucket->spots[OLD][i++], bucket->spots[NEW][j++]);
    }
    free(best);
}

static char *scope_of(const struct spot *spot)
{
    return copy_text(spot->scope);
}

static char *doings_of(const struct spot *spot)
{
    uint64_t sum = 0;
    for (const struct doing *each = map_first(&spot->doings); each; each = map_next(each))
        sum += each->hash;
    return format_text("%zu %llx", map_count(&spot->doings), (unsigned long long)sum);
}

static void release_bucket(void *record)
{
    struct bucket *bucket = record;
    free(bucket->spots[OLD]);
    free(bucket->spots[NEW]);
}

static void match_by(struct ledger *const ledgers[SIDES], char *(*key_of)(const struct spot *spot))
{
    struct map buckets = {0};
    for (enum side_id side = 0; side < SIDES; side++) {
        for (struct spot *spot = map_first(&ledgers[side]->spots); spot; spot = map_next(spot)) {
            if (spot->match)
                continue;
            char *key = key_of(spot);
            struct bucket *bucket = map_obtain(&buckets, key, strlen(key), sizeof *bucket);
            free(key);
            bucket->spots[side] =
                make_room(bucket->spots[side], bucket->count[side], sizeof(struct spot *));
            bucket->spots[side][bucket->count[side]++] = spot;
        }
    }
    for (const struct bucket *bucket = map_first(&buckets); bucket; bucket = map_next(bucket))
        match_in_order(bucket);
    map_clear(&buckets, release_bucket);
}

/* Those with no line stay in the order of their first calls. */
static int by_line(const void *left, const void *right)
{
    return descending(((const struct spot *)right)->line, ((const struct spot *)left)->line);
}

void align_spots(struct ledger *old, struct ledger *new)
{
    struct ledger *const ledgers[SIDES] = {old, new};
    map_sort(&old->spots, by_line);
    map_sort(&new->spots, by_line);
    match_by(ledgers, scope_of);
    /* A function or file that has been renamed, or a line that has changed places with another. */
    match_by(ledgers, doings_of);
}
