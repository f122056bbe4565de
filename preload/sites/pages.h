/* Zeroed memory without malloc, which may be what read the clock, and without a lock. Any thread.
 */
#ifndef SYNCPROF_PAGES_H
#define SYNCPROF_PAGES_H

#include <stddef.h>

/* Each gives NULL if there is no more. */
void *pages_map(size_t bytes);
void pages_unmap(void *pages, size_t bytes);

/* From SITE_MEMORY_BYTES that are never given back. */
void *pages_keep(size_t bytes);
const char *pages_keep_text(const char *text);

#endif
