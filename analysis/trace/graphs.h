/* What a trace shows inside its graphs. Zeroed, it shows nothing. See
 * docs/reference/attribution.md.
 *
 *     link_graphs.c   ties nodes to their launches, and tells graphs by what they hold
 *     nodes.c         gives nodes as calls, for whoever sums them
 */
#ifndef SYNCPROF_TRACE_GRAPHS_H
#define SYNCPROF_TRACE_GRAPHS_H

#include "analysis/support/catalog.h"
#include "analysis/trace/call.h"

/* One run of an operation inside a graph. There may be tens of millions. */
struct graph_node {
    int64_t start_ns, exec_ns;
    uint32_t operation;
    union {
        uint32_t launch; /* until the trace is linked: in the loader's numbering */
        float alone;     /* the share of its time in which no other node of its launch ran */
    };
};

/* The nodes of one launch. */
struct replay {
    uint32_t launch, graph;
    uint32_t first, count;    /* in order of their starts */
    int64_t exec_ns, busy_ns; /* their sum, and that with overlap counted once */
    int64_t collective_ns;    /* the part of that in which only a collective ran */
    int64_t named_ns;         /* the part of the sum that the filter of names asks for */
};

/* All the graphs that hold the same. */
struct graph {
    uint32_t label;
    uint32_t first_place; /* where its first node was captured; or NONE */
    int64_t instances;    /* that the trace has names for */
    int64_t span_ns;      /* of its replays */
    struct content {
        uint32_t label;
        int64_t exec_ns; /* in those */
    } * contents;
    uint32_t content_count;
};

struct graphs {
    struct graph_node *nodes;
    struct replay *replays; /* in the order of their launches */
    struct graph *list;
    /* What the runs of a kernel or copy have in common. Each is a struct call, which stands for
     * the last of them. With no call captured for it, it borrows its launch's place and context. */
    struct catalog operations;
    uint32_t node_count, replay_count, count;
    bool has_borrowers; /* launches with no nodes of their own */
    int64_t
        unplaced; /* nodes that were left out, since their launch or its other nodes are missing */
};

#endif
