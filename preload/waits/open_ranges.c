#include "preload/waits/open_ranges.h"

#include "preload/base/tables.h"
#include "preload/ranges/range.h"
#include "preload/waits/cuts.h"
#include "preload/writer/csv.h"
#include "preload/writer/rows.h"

/* Only threads with a range open have one. */
struct opener {
    int tid;
    struct range *ranges; /* the innermost first */
    UT_hash_handle hh;
};

static struct opener *openers;
static struct range *young_ranges;
static bool are_abandoned;

static struct opener *find_opener(int tid)
{
    struct opener *opener = NULL;
    HASH_FIND_INT(openers, &tid, opener);
    return opener;
}

/* NULL if memory has run out. */
static struct opener *opener_for(int tid)
{
    struct opener *opener = find_opener(tid);
    if (opener || !(opener = calloc(1, sizeof *opener)))
        return opener;
    opener->tid = tid;
    HASH_ADD_INT(openers, tid, opener);
    if (opener->hh.tbl)
        return opener;
    free(opener);
    return NULL;
}

uint64_t open_ranges_enclosing(int tid, int64_t time_ns, unsigned *tags)
{
    const struct opener *opener = HASH_COUNT(openers) == 1 ? openers : find_opener(tid);
    const struct range *range = opener ? opener->ranges : NULL;
    /* A query, or a clock read that was held back, can reach us after a later range has. */
    while (range && range->opened.time_ns > time_ns)
        range = range->open_next;
    if (!range)
        return 0;
    *tags |= opener->tid == tid ? 0 : TAG_BORROWED;
    return range->id;
}

void open_ranges_add(struct range *range)
{
    range->id = csv_new_id();
    range->parent_id =
        open_ranges_enclosing(range->opened.tid, range->opened.time_ns, &range->tags);
    range->open_prev = NULL;
    struct opener *opener = opener_for(range->opened.tid);
    if (opener)
        DL_PREPEND2(opener->ranges, range, open_prev, open_next);
    DL_APPEND2(young_ranges, range, young_prev, young_next);
}

static void leave_young_ranges(struct range *range)
{
    if (range->young_prev)
        DL_DELETE2(young_ranges, range, young_prev, young_next);
    range->young_prev = NULL;
}

static void leave_opener(struct range *range)
{
    struct opener *opener = range->open_prev ? find_opener(range->opened.tid) : NULL;
    if (!opener)
        return;
    DL_DELETE2(opener->ranges, range, open_prev, open_next);
    if (!opener->ranges) {
        HASH_DEL(openers, opener);
        free(opener);
    }
}

void open_ranges_close(struct range *range)
{
    range->tags |= range->thread_exited ? TAG_UNFINISHED : 0;
    range_row_write(range, range->closed.time_ns);
    leave_young_ranges(range);
    leave_opener(range);
}

void open_ranges_write_pending(int64_t opened_before_ns)
{
    while (young_ranges && young_ranges->opened.time_ns < opened_before_ns) {
        range_row_write_pending(young_ranges);
        leave_young_ranges(young_ranges);
        cut_if_full(false);
    }
}

void open_ranges_end_part(unsigned most)
{
    for (; young_ranges && most; most--) {
        range_row_write_pending(young_ranges);
        leave_young_ranges(young_ranges);
    }
}

static int by_id(const struct range *a, const struct range *b)
{
    return a->id < b->id ? -1 : a->id > b->id;
}

void open_ranges_renew_pending(unsigned most)
{
    if (are_abandoned)
        return;
    for (const struct opener *opener = openers; opener; opener = opener->hh.next) {
        for (struct range *range = opener->ranges; range && most;
             range = range->open_next, most--) {
            if (!range->young_prev)
                DL_APPEND2(young_ranges, range, young_prev, young_next);
        }
    }
    DL_SORT2(young_ranges, by_id, young_prev, young_next);
}

/* They are not freed, since their threads may yet close them. */
void open_ranges_abandon(int64_t end_ns)
{
    are_abandoned = true;
    for (const struct opener *opener = openers; opener; opener = opener->hh.next) {
        for (struct range *range = opener->ranges; range; range = range->open_next) {
            range->tags |= TAG_UNFINISHED;
            range_row_write(range, end_ns);
            leave_young_ranges(range);
            cut_if_full(false);
        }
    }
}
