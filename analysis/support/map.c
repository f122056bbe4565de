#include "analysis/support/map.h"

#include "analysis/support/containers.h"

/* One allocation holds the handle, the record and then the key. */
struct map_node {
    UT_hash_handle hh;
    max_align_t record[];
};

static void *record_of(struct map_node *node)
{
    return node ? node->record : NULL;
}

void *map_find(const struct map *map, const void *key, size_t key_bytes)
{
    struct map_node *node = NULL;
    HASH_FIND(hh, map->nodes, key, (unsigned)key_bytes, node);
    return record_of(node);
}

void *map_add(struct map *map, const void *key, size_t key_bytes, size_t record_bytes)
{
    struct map_node *node = allocate_zeroed(sizeof *node + record_bytes + key_bytes);
    const char *own_key = memcpy((char *)node->record + record_bytes, key, key_bytes);
    HASH_ADD_KEYPTR(hh, map->nodes, own_key, (unsigned)key_bytes, node);
    return node->record;
}

size_t map_count(const struct map *map)
{
    return HASH_COUNT(map->nodes);
}

void *map_first(const struct map *map)
{
    return record_of(map->nodes);
}

void *map_next(const void *record)
{
    const void *start = (const char *)record - offsetof(struct map_node, record);
    const struct map_node *node = start;
    return record_of(node->hh.next);
}

void map_sort(struct map *map, int (*compare)(const void *, const void *))
{
#define COMPARE_NODES(a, b) compare(record_of(a), record_of(b))
    HASH_SORT(map->nodes, COMPARE_NODES);
#undef COMPARE_NODES
}

void map_clear(struct map *map, void (*release)(void *record))
{
    struct map_node *node = map->nodes;
    HASH_CLEAR(hh, map->nodes);
    while (node) {
        struct map_node *next = node->hh.next;
        if (release)
            release(node->record);
        free(node);
        node = next;
    }
}
