#include "preload/sites/memo.h"

#include "preload/sites/pages.h"
#include "preload/sites/tuning.h"

#include <string.h>

_Thread_local struct memo memo;

static size_t bytes_of(const struct memo *table)
{
    return (table->mask + (size_t)1) * sizeof *table->entries;
}

bool memo_open(void)
{
    memo = (struct memo){.mask = MEMO_FIRST_ENTRIES - 1};
    memo.entries = pages_map(bytes_of(&memo));
    return memo.entries;
}

void memo_close(void)
{
    pages_unmap(memo.entries, bytes_of(&memo));
    memo.entries = NULL;
}

static bool grow(void)
{
    struct memo old = memo;
    struct memo_entry *entries =
        old.mask + 1 < MEMO_MOST_ENTRIES ? pages_map(2 * bytes_of(&old)) : NULL;
    if (!entries)
        return false;
    memo.entries = entries;
    memo.mask = 2 * old.mask + 1;
    for (uint32_t i = 0; i <= old.mask; i++) {
        if (old.entries[i].value)
            *memo_place(old.entries[i].key) = old.entries[i];
    }
    pages_unmap(old.entries, bytes_of(&old));
    return true;
}

void memo_put(uint64_t key, uintptr_t value)
{
    if (memo.used > memo.mask / MEMO_ONE_USED_IN && !grow()) {
        memset(memo.entries, 0, bytes_of(&memo));
        memo.used = 0;
    }
    struct memo_entry *entry = memo_place(key);
    memo.used += !entry->value;
    *entry = (struct memo_entry){key, value};
}
