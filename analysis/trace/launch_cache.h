/* A loop launches the same kernels in the same way again and again. This remembers the numbers that
 * such a row's text was given, so that one look-up does for six. Zeroed, it is empty. */
#ifndef SYNCPROF_TRACE_LAUNCH_CACHE_H
#define SYNCPROF_TRACE_LAUNCH_CACHE_H

#include "analysis/input/row.h"

struct launch_numbers {
    bool is_known;
    uint32_t label, place, thread, lane, context, shape;
};

struct launch_cache {
    struct launch_slot *slots;
    uint32_t launches;
    uint16_t last; /* the slot that was asked for */
};

/* For a kernel's row. The caller fills in those that are not known. NULL if they are not kept. */
struct launch_numbers *launch_cache_find(struct launch_cache *cache, const struct row *row);
void launch_cache_release(struct launch_cache *cache);

#endif
