/* Maps a CUDA handle to our record of it, with no lock. Any thread.
 *
 * Entries are never freed, so a pointer to one stays good. The driver reuses its handles, which
 * keeps a table small, and means that an entry must say for itself whether it is current. */
#ifndef SYNCPROF_HANDLE_TABLE_H
#define SYNCPROF_HANDLE_TABLE_H

#include "preload/base/cache_line.h"

#define HANDLE_BUCKET_BITS 14

/* The first member of every entry. */
struct handle_entry {
    const void *handle;
    struct handle_entry *next;
};

/* All zeros is an empty table. */
struct handle_table {
    NEW_CACHE_LINE struct handle_entry *_Atomic buckets[1 << HANDLE_BUCKET_BITS];
};

/* The entry for `handle`, made of `size` zero bytes if new. NULL if memory has run out. */
void *handle_table_entry(struct handle_table *table, const void *handle, size_t size);

#endif
