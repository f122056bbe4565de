#include "analysis/trace/launch_cache.h"

#include "analysis/support/containers.h"
#include "analysis/support/map.h"

/* 4 MiB, for several times the launches of a large model's step. */
#define SLOT_COUNT 16384
#define KEY_BYTES 224
/* A shorter trace would not repay the slots' pages. */
#define UNCACHED_LAUNCHES 4096

struct launch_slot {
    struct launch_numbers numbers;
    uint32_t key_bytes;
    char key[KEY_BYTES];
};

struct launch_numbers *launch_cache_find(struct launch_cache *cache, const struct row *row)
{
    if (!*row->symbol || (!cache->slots && cache->launches++ < UNCACHED_LAUNCHES))
        return NULL;
    if (!cache->slots)
        cache->slots = allocate_array(SLOT_COUNT, sizeof *cache->slots);

    const int64_t numbers[] = {row->tid, row->device, row->stream};
    const char *const texts[] = {row->api,   row->symbol, row->grid,
                                 row->block, row->site,   row->detail};
    char key[KEY_BYTES];
    size_t bytes = sizeof numbers;
    memcpy(key, numbers, bytes);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        size_t text_bytes = strlen(texts[i]) + 1;
        if (text_bytes > sizeof key - bytes)
            return NULL;
        memcpy(key + bytes, texts[i], text_bytes);
        bytes += text_bytes;
    }

    struct launch_slot *slot = &cache->slots[map_hash(key, bytes) % SLOT_COUNT];
    if (slot->key_bytes != bytes || memcmp(slot->key, key, bytes) != 0) {
        slot->numbers.is_known = false;
        slot->key_bytes = (uint32_t)bytes;
        memcpy(slot->key, key, bytes);
    }
    return &slot->numbers;
}

void launch_cache_release(struct launch_cache *cache)
{
    free(cache->slots);
}
