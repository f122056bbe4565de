#include "preload/base/slab.h"

#include <stdbool.h>
#include <sys/mman.h>

void slab_start(struct slab *slab, size_t item_bytes, uint32_t capacity)
{
    void *items = mmap(NULL, item_bytes * capacity, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (items == MAP_FAILED)
        return;
    slab->items = items;
    slab->item_bytes = item_bytes;
    slab->capacity = capacity;
}

/* Items are numbered from 1, so that 0 can mean none. */
static struct slab_item *item_numbered(const struct slab *slab, uint32_t number)
{
    return (struct slab_item *)(slab->items + (number - 1) * slab->item_bytes);
}

void *slab_item_at(const struct slab *slab, uint32_t index)
{
    return index < slab->used ? item_numbered(slab, index + 1) : NULL;
}

uint32_t slab_index_of(const struct slab *slab, const void *item)
{
    return (uint32_t)((size_t)((const char *)item - slab->items) / slab->item_bytes);
}

/* The upper half of `top` counts changes. Without it, a pop that was held up could succeed after
 * its item had been taken and pushed again, and install a stale `below`. */
static bool replace_top(struct slab_stack *stack, uint64_t *top, uint32_t number)
{
    return atomic_compare_exchange_weak(&stack->top, top, ((*top >> 32) + 1) << 32 | number);
}

void slab_push(const struct slab *slab, struct slab_stack *stack, void *item)
{
    uint32_t number = slab_index_of(slab, item) + 1;
    uint64_t top = stack->top;
    do
        atomic_store_explicit(&((struct slab_item *)item)->below, (uint32_t)top,
                              memory_order_relaxed);
    while (!replace_top(stack, &top, number));
}

void *slab_pop(const struct slab *slab, struct slab_stack *stack)
{
    for (uint64_t top = stack->top; (uint32_t)top;) {
        struct slab_item *item = item_numbered(slab, (uint32_t)top);
        if (replace_top(stack, &top, item->below))
            return item;
    }
    return NULL;
}

void *slab_take(struct slab *slab)
{
    void *item = slab_pop(slab, &slab->spare);
    for (uint32_t used = slab->used; !item && used < slab->capacity;) {
        if (atomic_compare_exchange_weak(&slab->used, &used, used + 1))
            item = item_numbered(slab, used + 1);
    }
    return item;
}

void slab_give_back(struct slab *slab, void *item)
{
    slab_push(slab, &slab->spare, item);
}

bool slab_is_running_out(const struct slab *slab)
{
    return slab->used > slab->capacity / 2 && !(uint32_t)slab->spare.top;
}
