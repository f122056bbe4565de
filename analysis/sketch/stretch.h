/* A stretch of time on a timeline. */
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

#endif
