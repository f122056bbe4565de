/* Tells which work the GPU was running for a call while that call was blocked. */
#ifndef SYNCPROF_STUDY_AWAITED_H
#define SYNCPROF_STUDY_AWAITED_H

#include "analysis/trace/trace.h"

struct awaited {
    const struct trace *trace;
    bool earlier_only; /* leave out the copy that a synchronize ends; set it after the start */
    bool whole_graphs; /* name a graph, and not its nodes; likewise */
    const struct call *seen_to;
    uint32_t *oldest;     /* for each lane, its first operation that may not have ended */
    uint32_t *busy_lanes; /* those that have one */
    uint32_t busy_count;
    uint32_t *record_lanes;
    uint32_t *lanes, lane_count; /* those that the last wait was for */
};

void awaited_start(struct awaited *awaited, const struct trace *trace);
/* Adds to a tally. Calls must be given in order. */
void awaited_tally(struct awaited *awaited, const struct call *waiter, struct map *tally);

/* Of the call that was last given to awaited_tally, if it waited: the work that ended closest to
 * the wait's end. NULL if none was running. */
const struct call *awaited_ender(const struct awaited *awaited, const struct call *waiter);
void awaited_release(struct awaited *awaited);

#endif
