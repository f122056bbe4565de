/* Tells which work the GPU was running for a call while that call was blocked. */
#ifndef SYNCPROF_STUDY_AWAITED_H
#define SYNCPROF_STUDY_AWAITED_H

#include "analysis/study/busy_lanes.h"
#include "analysis/study/work_index.h"

#define AWAITED_TRACKS 64

struct awaited {
    const struct trace *trace;
    /* Set any of these four after the start. */
    bool earlier_only;          /* leave out the copy that a synchronize ends */
    bool whole_graphs;          /* name a graph, and not its nodes */
    bool tells_enders;          /* for awaited_ender; not with `earlier_only` */
    const uint8_t *lane_tracks; /* for awaited_tracks: each lane's, below AWAITED_TRACKS */

    const struct call *seen_to;
    struct busy_lanes busy;
    uint32_t *record_lanes;
    uint32_t (*busy_in_tracks)[AWAITED_TRACKS]; /* for each device */
    struct work_scope scope;                    /* of the last wait */

    /* Walking each wait's work is quickest, unless waits share it. When the walks have used up
     * their visits, an index takes over all lanes that it can. */
    int64_t visits_left;
    struct work_index *index;
    struct numbers {
        uint32_t *list, count;
    } walked_lanes, *own_copies; /* the other busy lanes; and each thread's unfinished copies */
};

void awaited_start(struct awaited *awaited, const struct trace *trace);
/* Adds to a tally. Calls must be given in order. */
void awaited_tally(struct awaited *awaited, const struct call *waiter, struct map *tally);

/* These two are of the call that was last given to awaited_tally, if it waited. */
/* The work that ended closest to the wait's end. NULL if none was running. */
const struct call *awaited_ender(struct awaited *awaited, const struct call *waiter);
/* A bit for the track of each busy lane that it waited for. */
uint64_t awaited_tracks(const struct awaited *awaited);

void awaited_release(struct awaited *awaited);

#endif
