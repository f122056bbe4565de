/* Tells which work the GPU was running for a call while that call was blocked. */
#ifndef SYNCPROF_STUDY_AWAITED_H
#define SYNCPROF_STUDY_AWAITED_H

#include "analysis/trace/trace.h"

struct awaited {
    const struct trace *trace;
    bool earlier_only; /* leave out the copy that a synchronize ends; set it after the start */
    const struct call *seen_to;
    uint32_t *oldest;     /* for each lane, its first operation that may not have ended */
    uint32_t *busy_lanes; /* those that have one */
    uint32_t busy_count;
    uint32_t *record_lanes;
};

void awaited_start(struct awaited *awaited, const struct trace *trace);
/* Adds to a tally. Calls must be given in order. */
void awaited_tally(struct awaited *awaited, const struct call *waiter, struct map *tally);

/* Which lanes a wait was for: its own alone, or else all those of that one's device. */
struct awaited_scope {
    uint32_t own; /* the call's lane, or that in which its event was recorded */
    bool own_only;
};

/* Of the call that was last given to awaited_tally. */
struct awaited_scope awaited_scope_of(const struct awaited *awaited, const struct call *waiter);
bool awaited_in_scope(const struct awaited *awaited, struct awaited_scope scope, uint32_t lane);

void awaited_release(struct awaited *awaited);

#endif
