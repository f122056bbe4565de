/* uthash's containers, set to report a lack of memory. Include them through this file only. */
#ifndef SYNCPROF_SUPPORT_CONTAINERS_H
#define SYNCPROF_SUPPORT_CONTAINERS_H

#include "analysis/support/memory.h"

#define uthash_fatal(message) memory_exhausted()
#define utarray_oom() memory_exhausted()
#define utstring_oom() memory_exhausted()

#include <utarray.h>
#include <uthash.h>
#include <utstring.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
