#include "preload/base/handle_table.h"

#include "preload/base/hash.h"

#include <stdatomic.h>
#include <stdint.h>

static struct handle_entry *find(struct handle_entry *entry, const void *handle)
{
    while (entry && entry->handle != handle)
        entry = entry->next;
    return entry;
}

SELDOM static struct handle_entry *add(struct handle_entry *_Atomic *bucket, const void *handle,
                                       size_t size)
{
    struct handle_entry *entry = allocate_lines(size);
    if (!entry)
        return NULL;
    entry->handle = handle;
    entry->next = *bucket;
    do {
        struct handle_entry *rival = find(entry->next, handle);
        if (rival) {
            free(entry);
            return rival;
        }
    } while (!atomic_compare_exchange_weak(bucket, &entry->next, entry));
    return entry;
}

void *handle_table_entry(struct handle_table *table, const void *handle, size_t size)
{
    /* Fibonacci hashing: handles are aligned addresses, so their low bits say little. */
    size_t slot = ((uintptr_t)handle * HASH_FACTOR) >> (64 - HANDLE_BUCKET_BITS);
    struct handle_entry *entry = find(table->buckets[slot], handle);
    return entry ? entry : add(&table->buckets[slot], handle, size);
}
