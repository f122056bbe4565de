/* What the calling thread has worked out before, by hash. It may forget anything at any time.
 *
 * It maps pages of its own, since an allocator may be what called us. */
#ifndef SYNCPROF_MEMO_H
#define SYNCPROF_MEMO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct memo {
    struct memo_entry {
        uint64_t key;
        uintptr_t value;
    } * entries;
    uint32_t mask, used;
};

extern _Thread_local struct memo memo;

/* Must have succeeded before the others are called. */
bool memo_open(void);
void memo_close(void);

static inline struct memo_entry *memo_place(uint64_t key)
{
    uint64_t index = key;
    while (memo.entries[index & memo.mask].key != key && memo.entries[index & memo.mask].value)
        index++;
    return &memo.entries[index & memo.mask];
}

/* 0 if not known. */
static inline uintptr_t memo_get(uint64_t key)
{
    return memo_place(key)->value;
}

/* `value` is not 0. */
void memo_put(uint64_t key, uintptr_t value);

#endif
