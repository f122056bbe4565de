/* A stretch of time on a timeline, and where a time falls among the calls. */
#ifndef SYNCPROF_SKETCH_STRETCH_H
#define SYNCPROF_SKETCH_STRETCH_H

#include "analysis/trace/trace.h"

struct stretch {
    int64_t from_ns, to_ns;
};

/* An instant at either end counts. */
static inline bool stretches_touch(struct stretch a, struct stretch b)
{
    return a.from_ns <= b.to_ns && b.from_ns <= a.to_ns;
}

/* The index of the first call that begins at this time or later; `call_count` if none does. */
static inline uint32_t first_call_from(const struct trace *trace, int64_t time_ns)
{
    uint32_t low = trace->first_started;
    for (uint32_t high = trace->call_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (trace->calls[middle].start_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
