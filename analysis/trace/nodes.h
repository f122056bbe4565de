/* The work inside graphs' launches, in a form that whoever sums calls can take. */
#ifndef SYNCPROF_TRACE_NODES_H
#define SYNCPROF_TRACE_NODES_H

#include "analysis/trace/trace.h"

/* Of an opened launch. */
static inline const struct replay *replay_of(const struct trace *trace, const struct call *launch)
{
    return &trace->graphs.replays[launch->replay - 1];
}

static inline const struct graph *graph_of(const struct trace *trace, const struct call *launch)
{
    return &trace->graphs.list[replay_of(trace, launch)->graph];
}

static inline bool has_own_nodes(const struct trace *trace, const struct call *call)
{
    return is_opened(call) && &trace->calls[replay_of(trace, call)->launch] == call;
}

/* Tracing makes a launch take the host a microsecond or more longer for each node. From this many
 * on, that is most of its overhead. */
#define TRACED_LAUNCH_NODES 8

static inline bool is_slowed_by_tracing(const struct trace *trace, const struct call *call)
{
    return is_opened(call) && replay_of(trace, call)->count >= TRACED_LAUNCH_NODES;
}

/* A time of its replay's, stretched to its own length if that is borrowed. */
static inline int64_t in_launch_ns(const struct trace *trace, const struct call *launch,
                                   int64_t time_ns)
{
    const struct call *lender = &trace->calls[replay_of(trace, launch)->launch];
    return lender == launch ? time_ns : scale(time_ns, launch->exec_ns, lender->exec_ns);
}

/* Of any work on the GPU: its time, less any gaps between its nodes. */
static inline int64_t busy_ns_of(const struct trace *trace, const struct call *call)
{
    return is_opened(call)
               ? least(in_launch_ns(trace, call, replay_of(trace, call)->busy_ns), call->exec_ns)
               : call->exec_ns;
}

static inline int64_t node_end_ns(const struct graph_node *node)
{
    return node->start_ns + node->exec_ns;
}

#define EACH_NODE_OF(trace, replay, name)                                                          \
    for (const struct graph_node *(name) = (trace)->graphs.nodes + (replay)->first;                \
         (name) < (trace)->graphs.nodes + (replay)->first + (replay)->count; (name)++)

/* A kernel or copy that is marked IN_GRAPH and has no host times. It has the place and context of
 * the call that was captured for it, or else its launch's. It is LISTED if its launch is, or if
 * that is SELECTED and the filter of names asks for the operation. */
struct call node_as_call(const struct trace *trace, const struct call *launch,
                         const struct graph_node *node);

/* Gives the nodes of some launches, each once. Its `weight` is the number of those launches that it
 * stands for, and it is marked GUESSED_GPU if any of them borrowed it. So the time that this takes
 * goes by the rows, however thinly nodes were sampled. Set the first field or two. */
struct node_walk {
    const struct trace *trace;
    bool only_listed;
    /* Of the node that was given last. The operation lasts as long as the trace. */
    const struct call *launch, *operation;
    const struct graph_node *node;
    struct call call;
    struct map groups;
    const struct launch_group *group;
};

/* It ignores any call but an opened launch. */
void node_walk_add(struct node_walk *walk, const struct call *launch);
/* Of the nodes that the tables list. */
struct node_walk node_walk_of_listed(const struct trace *trace);
/* NULL after the last, and then the walk is empty again. So no loop may stop early. */
const struct call *node_walk_next(struct node_walk *walk);

#define EACH_NODE(walk, name) for (const struct call *(name); ((name) = node_walk_next(walk));)

#endif
