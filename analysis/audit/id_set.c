#include "analysis/audit/id_set.h"

#define WORD_IDS 64
/* Small, so that a filtered trace with one id to a page still takes less memory than its file. */
#define PAGE_IDS 512

struct id_page {
    int64_t number;
    uint64_t words[PAGE_IDS / WORD_IDS];
};

static uint64_t *word_of(struct id_page *page, int64_t id)
{
    return &page->words[id % PAGE_IDS / WORD_IDS];
}

static uint64_t bit_of(int64_t id)
{
    return UINT64_C(1) << id % WORD_IDS;
}

bool id_set_add(struct id_set *set, int64_t id)
{
    int64_t number = id / PAGE_IDS;
    if (!set->recent || set->recent->number != number)
        set->recent = map_find(&set->pages, &number, sizeof number);
    if (!set->recent) {
        set->recent = map_add(&set->pages, &number, sizeof number, sizeof *set->recent);
        set->recent->number = number;
    }
    uint64_t *word = word_of(set->recent, id);
    bool is_new = !(*word & bit_of(id));
    *word |= bit_of(id);
    return is_new;
}

bool id_set_has(const struct id_set *set, int64_t id)
{
    int64_t number = id / PAGE_IDS;
    struct id_page *page = map_find(&set->pages, &number, sizeof number);
    return page && (*word_of(page, id) & bit_of(id));
}

bool id_set_is_empty(const struct id_set *set)
{
    return map_count(&set->pages) == 0;
}

void id_set_clear(struct id_set *set)
{
    map_clear(&set->pages, NULL);
    set->recent = NULL;
}
