/* Maps a CUDA handle to our record of it. Any thread; a repeated lookup takes no lock.
 *
 * Entries are never freed, so a pointer to one stays good. The driver reuses its handles, which
 * keeps a table small, and means that an entry must say for itself whether it is current. */
#ifndef SYNCPROF_HANDLE_TABLE_H
#define SYNCPROF_HANDLE_TABLE_H

#include "preload/base/tables.h"

#define HANDLE_CACHE_BITS 12

/* The first member of every entry. */
struct handle_entry {
    const void *handle;
    UT_hash_handle hh;
};

/* All zeros is an empty table. */
struct handle_table {
    struct handle_entry *entries;
    struct handle_entry *_Atomic cache[1 << HANDLE_CACHE_BITS];
};

/* The entry for `handle`, made of `size` zero bytes if new. NULL if memory has run out. */
void *handle_table_entry(struct handle_table *table, const void *handle, size_t size);

#endif
