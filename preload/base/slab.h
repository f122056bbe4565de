/* A fixed number of items of one size, and stacks of them, with no lock and no allocation. Items
 * take memory only once they are used, and the last one given back is the next one taken.
 * Any thread. */
#ifndef SYNCPROF_SLAB_H
#define SYNCPROF_SLAB_H

#include "preload/base/cache_line.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The first member of every item. */
struct slab_item {
    _Atomic uint32_t below;
};

/* All zeros is an empty stack. */
struct slab_stack {
    _Atomic uint64_t top;
};

struct slab {
    NEW_CACHE_LINE char *items;
    size_t item_bytes;
    uint32_t capacity;
    _Atomic uint32_t used;
    struct slab_stack spare;
};

/* If the address space cannot be had, the slab has no items. */
void slab_start(struct slab *slab, size_t item_bytes, uint32_t capacity);

/* NULL if all are taken. An item keeps what it held, and is zeros at first. */
void *slab_take(struct slab *slab);
void slab_give_back(struct slab *slab, void *item);

/* Over half are taken, and more than ever before. */
bool slab_is_running_out(const struct slab *slab);

/* Items are indexed from 0. NULL for one that has never been taken. */
void *slab_item_at(const struct slab *slab, uint32_t index);
uint32_t slab_index_of(const struct slab *slab, const void *item);

void slab_push(const struct slab *slab, struct slab_stack *stack, void *item);
/* NULL if the stack is empty. */
void *slab_pop(const struct slab *slab, struct slab_stack *stack);

#endif
