#include "analysis/audit/id_set.h"

#define WORD_IDS 64
/* Small, so that a filtered trace with one id to a page still takes less memory than its file. */
#define PAGE_IDS 512

struct id_page {
    int64_t number;
    uint64_t words[PAGE_IDS / WORD_IDS];
};

bool id_set_add(struct id_set *set, int64_t id)
{
    int64_t number = id / PAGE_IDS;
    if (!set->recent || set->recent->number != number)
        set->recent = map_find(&set->pages, &number, sizeof number);
    if (!set->recent) {
        set->recent = map_add(&set->pages, &number, sizeof number, sizeof *set->recent);
        set->recent->number = number;
    }
    uint64_t *word = &set->recent->words[id % PAGE_IDS / WORD_IDS], bit = UINT64_C(1)
                                                                          << id % WORD_IDS;
    bool is_new = !(*word & bit);
    *word |= bit;
    return is_new;
}

void id_set_clear(struct id_set *set)
{
    map_clear(&set->pages, NULL);
    set->recent = NULL;
}
