/* The lanes that still have work to do, as a walk through the calls goes on. */
#ifndef SYNCPROF_STUDY_BUSY_LANES_H
#define SYNCPROF_STUDY_BUSY_LANES_H

#include "analysis/support/levels.h"
#include "analysis/trace/trace.h"

struct busy_lanes {
    const struct trace *trace;
    uint32_t *oldest;      /* for each lane, its first operation that has not ended; or NONE */
    uint32_t *list, count; /* those that have one */
    uint32_t *places;      /* of each in that list */
    struct levels ends;    /* of those operations, with a level for each lane */
    struct keyed *idled;   /* the lanes that the last busy_lanes_advance took off, as `index` */
    uint32_t idled_count;
};

void busy_lanes_start(struct busy_lanes *busy, const struct trace *trace);
/* Of each call that is on the GPU, in order. True if its lane was idle. */
bool busy_lanes_add(struct busy_lanes *busy, const struct call *work);
/* Forgets what has ended by the start of a call. All before it must have been added. */
void busy_lanes_advance(struct busy_lanes *busy, const struct call *now);
void busy_lanes_release(struct busy_lanes *busy);

#endif
