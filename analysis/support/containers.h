/* uthash's containers, set to allocate as memory.h does. Include them through this file only. */
#ifndef SYNCPROF_SUPPORT_CONTAINERS_H
#define SYNCPROF_SUPPORT_CONTAINERS_H

#include "analysis/support/memory.h"

#define uthash_malloc(bytes) allocate_zeroed(bytes)
#define uthash_fatal(message) memory_exhausted()
#define utarray_oom() memory_exhausted()
#define utstring_oom() memory_exhausted()

#include <utarray.h>
#include <uthash.h>
#include <utstring.h>

/* utarray has no hook for its allocator. */
#undef utarray_reserve
#define utarray_reserve(array, more)                                                               \
    do {                                                                                           \
        if ((array)->i + (more) > (array)->n) {                                                    \
            (array)->n += (array)->n / 2 + (more);                                                 \
            (array)->d = resize_array((array)->d, (array)->n, (array)->icd.sz);                    \
        }                                                                                          \
    } while (0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
