#include "analysis/trace/launch_cache.h"

#include "analysis/support/containers.h"
#include "analysis/support/map.h"

/* 4 MiB, for several times the launches of a large model's step. */
#define SLOT_COUNT 16384
#define KEY_BYTES 220
#define KEY_TEXTS 6
#define USUAL_SLOT_BYTES 192
/* A shorter trace would not repay the slots' pages. */
#define UNCACHED_LAUNCHES 4096

struct launch_slot {
    struct launch_numbers numbers;
    uint16_t follower;         /* the slot that was asked for after it, the last time */
    uint8_t starts[KEY_TEXTS]; /* of the texts in the key */
    char key[KEY_BYTES];
};

_Static_assert(SLOT_COUNT - 1 <= UINT16_MAX && KEY_BYTES <= UINT8_MAX, "a slot's indexes fit");

struct key {
    int64_t numbers[3];
    const char *texts[KEY_TEXTS];
};

static bool has_key(const struct launch_slot *slot, const struct key *key)
{
    if (!slot->starts[0] || memcmp(slot->key, key->numbers, sizeof key->numbers) != 0)
        return false;
    for (size_t i = 0; i < KEY_TEXTS; i++)
        if (strcmp(slot->key + slot->starts[i], key->texts[i]) != 0)
            return false;
    return true;
}

/* NULL if the key is too long. */
static struct launch_slot *slot_for(struct launch_slot *slots, const struct key *key)
{
    struct launch_slot fresh;
    size_t bytes = sizeof key->numbers;
    memcpy(fresh.key, key->numbers, bytes);
    for (size_t i = 0; i < KEY_TEXTS; i++) {
        size_t text_bytes = strlen(key->texts[i]) + 1;
        if (text_bytes > sizeof fresh.key - bytes)
            return NULL;
        memcpy(fresh.key + bytes, key->texts[i], text_bytes);
        fresh.starts[i] = (uint8_t)bytes;
        bytes += text_bytes;
    }
    struct launch_slot *slot = &slots[map_hash(fresh.key, bytes) % SLOT_COUNT];
    if (!slot->starts[0] || memcmp(slot->key, fresh.key, bytes) != 0) {
        slot->numbers.is_known = false;
        memcpy(slot->starts, fresh.starts, sizeof slot->starts);
        memcpy(slot->key, fresh.key, bytes);
    }
    return slot;
}

struct launch_numbers *launch_cache_find(struct launch_cache *cache, const struct row *row)
{
    if (!*row->symbol || (!cache->slots && cache->launches++ < UNCACHED_LAUNCHES))
        return NULL;
    if (!cache->slots)
        cache->slots = allocate_array(SLOT_COUNT, sizeof *cache->slots);

    const struct key key = {{row->tid, row->device, row->stream},
                            {row->detail, row->grid, row->symbol, row->api, row->block, row->site}};
    struct launch_slot *last = &cache->slots[cache->last], *slot = &cache->slots[last->follower];
    if (!has_key(slot, &key) && !(slot = slot_for(cache->slots, &key)))
        return NULL;
    cache->last = last->follower = (uint16_t)(slot - cache->slots);
    for (size_t bytes = 0; bytes < USUAL_SLOT_BYTES; bytes += CACHE_LINE_BYTES)
        __builtin_prefetch((char *)&cache->slots[slot->follower] + bytes);
    return &slot->numbers;
}

void launch_cache_release(struct launch_cache *cache)
{
    free(cache->slots);
}
