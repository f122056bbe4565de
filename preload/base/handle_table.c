#include "preload/base/handle_table.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct handle_entry *find_or_add(struct handle_table *table, const void *handle, size_t size)
{
    struct handle_entry *entry = NULL;
    HASH_FIND_PTR(table->entries, &handle, entry);
    if (entry || !(entry = calloc(1, size)))
        return entry;
    entry->handle = handle;
    HASH_ADD_PTR(table->entries, handle, entry);
    if (entry->hh.tbl)
        return entry;
    free(entry);
    return NULL;
}

void *handle_table_entry(struct handle_table *table, const void *handle, size_t size)
{
    /* Fibonacci hashing: handles are aligned addresses, so their low bits say little. */
    size_t slot = ((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - HANDLE_CACHE_BITS);
    struct handle_entry *entry = atomic_load_explicit(&table->cache[slot], memory_order_acquire);
    if (entry && entry->handle == handle)
        return entry;
    pthread_mutex_lock(&lock);
    entry = find_or_add(table, handle, size);
    pthread_mutex_unlock(&lock);
    atomic_store_explicit(&table->cache[slot], entry, memory_order_release);
    return entry;
}
