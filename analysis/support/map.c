#include "analysis/support/map.h"

#define HASH_KEYCMP(a, b, bytes) (!are_same(a, b, bytes))
#include "analysis/support/containers.h"

#include <limits.h>

/* One allocation holds the handle, the record and then the key. */
struct map_node {
    UT_hash_handle hh;
    max_align_t record[];
};

static void *record_of(struct map_node *node)
{
    return node ? node->record : NULL;
}

static struct map_node *node_of(const void *record)
{
    return (void *)((char *)record - offsetof(struct map_node, record));
}

static uint64_t mixed(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t word_at(const unsigned char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Most keys are a word or two, for which memcmp's call costs more than its work. */
static bool are_same(const unsigned char *a, const unsigned char *b, size_t bytes)
{
    const size_t word = sizeof(uint64_t);
    if (bytes < word || bytes > 2 * word)
        return memcmp(a, b, bytes) == 0;
    return word_at(a) == word_at(b) && word_at(a + bytes - word) == word_at(b + bytes - word);
}

/* Each row is looked up several times, and uthash's own function takes a key byte by byte. */
unsigned map_hash(const void *start, size_t bytes)
{
    const unsigned char *key = start;
    uint64_t hash = bytes, word = 0;
    if (bytes < sizeof word) {
        for (size_t i = 0; i < bytes; i++)
            word = word << CHAR_BIT | key[i];
    } else {
        for (size_t i = 0; i + sizeof word < bytes; i += sizeof word)
            hash = mixed(hash, word_at(key + i));
        word = word_at(key + bytes - sizeof word);
    }
    return (unsigned)mixed(mixed(hash, word), 0);
}

void *map_find(const struct map *map, const void *key, size_t key_bytes)
{
    if (!map->nodes)
        return NULL;
    struct map_node *node = NULL;
    unsigned hash = map_hash(key, key_bytes);
    HASH_FIND_BYHASHVALUE(hh, map->nodes, key, (unsigned)key_bytes, hash, node);
    return record_of(node);
}

void *map_add(struct map *map, const void *key, size_t key_bytes, size_t record_bytes)
{
    struct map_node *node = allocate_zeroed(sizeof *node + record_bytes + key_bytes);
    const char *own_key = memcpy((char *)node->record + record_bytes, key, key_bytes);
    unsigned hash = map_hash(key, key_bytes);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, map->nodes, own_key, (unsigned)key_bytes, hash, node);
    return node->record;
}

void *map_obtain(struct map *map, const void *key, size_t key_bytes, size_t record_bytes)
{
    void *record = map_find(map, key, key_bytes);
    return record ? record : map_add(map, key, key_bytes, record_bytes);
}

void map_keep_text(struct map *map, const char *text)
{
    size_t length = strlen(text);
    memcpy(map_obtain(map, text, length, length + 1), text, length + 1);
}

bool map_has_key(const void *record, const void *key, size_t key_bytes)
{
    const UT_hash_handle *handle = &node_of(record)->hh;
    return handle->keylen == key_bytes && are_same(handle->key, key, key_bytes);
}

void map_remove(struct map *map, void *record)
{
    struct map_node *node = node_of(record);
    HASH_DEL(map->nodes, node);
    free(node);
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
    return record_of(node_of(record)->hh.next);
}

void map_sort(struct map *map, int (*compare)(const void *, const void *))
{
#define COMPARE_NODES(a, b) compare(record_of(a), record_of(b))
    HASH_SORT(map->nodes, COMPARE_NODES);
#undef COMPARE_NODES
}

void map_sort_with(struct map *map, int (*compare)(const void *, const void *, const void *context),
                   const void *context)
{
#define COMPARE_NODES(a, b) compare(record_of(a), record_of(b), context)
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
