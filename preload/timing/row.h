/* A call on its way to the file, with what the writer has worked out about it. Writer only. */
#ifndef SYNCPROF_ROW_H
#define SYNCPROF_ROW_H

#include "preload/buffer/call.h"

/* An operation inside one launch of a graph. */
struct node {
    struct node *prev, *next;
    struct call_request work; /* what it does, and the call that was captured for it */
    struct kernel_needs needs;
    int64_t start_ns, end_ns;
};

static inline void nodes_free(struct node *nodes)
{
    for (struct node *next; nodes; nodes = next) {
        next = nodes->next;
        free(nodes);
    }
}

struct row {
    struct call *call;
    const struct call_request *request;
    const struct call_outcome *outcome; /* NULL until the call has returned */
    uint64_t id;
    int tid;
    struct lane *lane;

    struct row *open_prev, *open_next;   /* among calls that have not returned */
    struct row *lane_prev, *lane_next;   /* among its lane's unfinished operations */
    struct row *young_prev, *young_next; /* among rows that have no pending row yet */
    bool has_pending_row;                /* from before the sweep reached it */

    /* When the GPU reached our events; UNKNOWN_NS until read. */
    int64_t start_event_ns, end_event_ns;
    int64_t ended_by_ns; /* by a synchronize that returned before our end event came; or 0 */
    bool loose_clock;
    bool host_stalled; /* our end event was recorded late, and found the work already over */
    bool overlapped;   /* another thread was in a call on its stream at the same time */

    int64_t gpu_cost_ns; /* what our events added to the stream's backlog */

    /* For harm.h. */
    struct stretch *closes; /* the thinned work just before it, or NULL; freed with the row */
    unsigned follows;       /* the stratum of the work before it on its stream */
    bool is_link;           /* a dependent launch, right behind that kernel */
    struct node *nodes;     /* of a graph; freed with the row */
    uint32_t node_weight;   /* 0 if empty */

    /* What it may have waited for. */
    unsigned place_in_lane, operations_ahead;
    uint64_t awaited_id;
    const struct lane *awaited_lane;
    int64_t awaited_end_ns; /* the last of that work to end during the call, or 0 */
    bool awaited_unknown;   /* some of that work was not timed */
    bool awaited_remains;   /* some was still running when the call returned */

    /* The cells; UNKNOWN_NS if empty. */
    int64_t start_ns, api_ns, self_ns, blocked_ns, queue_ns, exec_ns, gpu_start_ns;
    uint64_t range_id; /* 0 if empty */
    uint32_t weight;   /* 0 if empty */
    unsigned tags;
};

static inline bool uses_multiprocessors(const struct row *operation)
{
    return operation->request->kind == KIND_KERNEL || operation->request->kind == KIND_GRAPH;
}

#endif
