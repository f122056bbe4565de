/* Memory that lives in temporary files, so that the kernel can write it out and take it back. The
 * files have no name, and so vanish however the process ends. Any thread may call these. */
#ifndef SYNCPROF_SUPPORT_SPILL_H
#define SYNCPROF_SUPPORT_SPILL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

/* Zeroed. NULL, with errno set, if there is no room. */
void *spill_allocate(size_t bytes);
/* As realloc, for a block that spill_owns. */
void *spill_resize(void *block, size_t bytes);
void spill_release(void *block);
/* Of any pointer. It is quick. */
bool spill_owns(const void *block);

/* Whether an address is inside a block. It takes no lock, so a signal's handler may call it. */
bool spill_holds(const void *address);

/* About how much of the large blocks may count as resident. The kernel can still cache the rest.
 * It costs a fault for each page of each walk. */
void spill_limit_resident(size_t bytes);

/* Where the files go: TMPDIR, unless that is unset or is itself in memory, and then /var/tmp. */
const char *spill_folder(void);
/* The errno for a folder that is in memory, where a file would save none. */
#define SPILL_IN_MEMORY EMEDIUMTYPE

#endif
