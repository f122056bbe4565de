/* An ordered hash map from byte strings to records that it owns. A zeroed map is empty. */
#ifndef SYNCPROF_SUPPORT_MAP_H
#define SYNCPROF_SUPPORT_MAP_H

#include <stdbool.h>
#include <stddef.h>

struct map {
    struct map_node *nodes;
};

/* The record under a key, or NULL. */
void *map_find(const struct map *map, const void *key, size_t key_bytes);

/* Adds a zeroed record, which never moves, under a copy of a key that is not yet in the map. */
void *map_add(struct map *map, const void *key, size_t key_bytes, size_t record_bytes)
    __attribute__((returns_nonnull));

/* The record under a key, which is added if need be. */
void *map_obtain(struct map *map, const void *key, size_t key_bytes, size_t record_bytes)
    __attribute__((returns_nonnull));

/* For a map that is a set of texts: each record is a copy of its key, which has no final NUL. */
void map_keep_text(struct map *map, const char *text);

bool map_has_key(const void *record, const void *key, size_t key_bytes);

void map_remove(struct map *map, void *record);

size_t map_count(const struct map *map);

/* Records come in the order of adding, until map_sort. NULL follows the last. */
void *map_first(const struct map *map);
void *map_next(const void *record);
void map_sort(struct map *map, int (*compare)(const void *, const void *));
/* Both sorts are stable. */
void map_sort_with(struct map *map, int (*compare)(const void *, const void *, const void *context),
                   const void *context);

/* Empties the map. `release`, unless NULL, frees what a record points to. */
void map_clear(struct map *map, void (*release)(void *record));

/* For a cache that has no map. */
unsigned map_hash(const void *start, size_t bytes);

#endif
