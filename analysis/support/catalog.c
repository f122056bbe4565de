#include "analysis/support/catalog.h"

struct catalog_entry {
    uint32_t number;
    max_align_t record[];
};

uint32_t catalog_number(struct catalog *catalog, const void *key, size_t key_bytes,
                        size_t record_bytes)
{
    /* Neighbouring rows mostly have the same thread, stream and function. */
    struct catalog_entry *entry = catalog->recent;
    if (!entry || !map_has_key(entry, key, key_bytes))
        entry = map_find(&catalog->map, key, key_bytes);
    if (!entry) {
        entry = map_add(&catalog->map, key, key_bytes, sizeof *entry + record_bytes);
        catalog->records = make_room(catalog->records, catalog->count, sizeof(void *));
        entry->number = catalog->count++;
        catalog->records[entry->number] = entry->record;
    }
    catalog->recent = entry;
    return entry->number;
}

void catalog_clear(struct catalog *catalog, void (*release)(void *record))
{
    for (uint32_t i = 0; release && i < catalog->count; i++)
        release(catalog->records[i]);
    free(catalog->records);
    map_clear(&catalog->map, NULL);
    *catalog = (struct catalog){0};
}
