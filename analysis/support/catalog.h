/* Numbers distinct keys from 0, and keeps a record for each. A zeroed catalog is empty. */
#ifndef SYNCPROF_SUPPORT_CATALOG_H
#define SYNCPROF_SUPPORT_CATALOG_H

#include "analysis/support/containers.h"
#include "analysis/support/map.h"

#include <stdint.h>

struct catalog {
    struct map map;
    void **records;
    uint32_t count;
    struct catalog_entry *recent;
};

/* The key's number. A new key gets the old `count` and a zeroed record, which never moves. */
uint32_t catalog_number(struct catalog *catalog, const void *key, size_t key_bytes,
                        size_t record_bytes);

static inline void *catalog_at(const struct catalog *catalog, uint32_t number)
{
    return catalog->records[number];
}

void catalog_clear(struct catalog *catalog, void (*release)(void *record));

#endif
