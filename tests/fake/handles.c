#include "tests/fake/handles.h"

#include "tests/fake/device.h"

#include <stdlib.h>

struct block {
    struct block *older, *next_spare;
    bool is_spare;
    max_align_t object[];
};

void *allocate(size_t size)
{
    static struct block *volatile newest;
    struct block *block = calloc(1, sizeof *block + size);
    require(block, "out of memory");
    block->older = newest;
    newest = block;
    return block->object;
}

void *handle_make(struct spares *spares, size_t size)
{
    struct block *block = spares->latest;
    if (!block)
        return allocate(size);
    spares->latest = block->next_spare;
    block->is_spare = false;
    device_show_order(block);
    return block->object;
}

void handle_destroy(struct spares *spares, void *object)
{
    struct block *block = (struct block *)((char *)object - offsetof(struct block, object));
    require(!block->is_spare, "a handle was destroyed twice");
    device_show_order(block);
    block->is_spare = true;
    block->next_spare = spares->latest;
    spares->latest = block;
}
