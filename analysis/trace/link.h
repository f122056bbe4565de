/* The steps, in this order, that turn loaded rows into a whole trace. */
#ifndef SYNCPROF_TRACE_LINK_H
#define SYNCPROF_TRACE_LINK_H

#include "analysis/trace/trace.h"

/* The profiler's own work around a call takes microseconds, and a contended lock little more. */
#define STALL_NS MS

/* Only such a call can have been held up by another, or have held one up. */
static inline bool is_lengthy(const struct call *call)
{
    return call->api_ns >= STALL_NS || call->self_ns >= STALL_NS;
}

/* Orders the ranges, parents first, turns range ids into indexes, but for the calls', and grows the
 * tree. Refuses too deep a nest. */
bool link_ranges(struct trace *trace, int64_t end_ns, struct problem *problem);
/* From then on: the index of a range, or NONE. It notes an id that is not there. */
uint32_t find_range(struct trace *trace, int64_t id);
/* Resolves the sites, and makes those on one line of source one place. Those known only by their
 * function stay apart, as they may be different lines of it. */
void link_places(struct trace *trace);
/* Gives back to a call the time that it, or the profiler's event beside it, waited for another
 * thread's. `lengthy` has the index of each call that is_lengthy. */
void link_stalls(struct trace *trace, const uint32_t *lengthy, uint32_t count);
/* Orders calls and clock reads, and ties each call to its range, stream, event record and
 * neighbours. */
void link_calls(struct trace *trace, uint32_t event_count);
/* Ties nodes to their launches, which `launches` numbers by id. A launch with none borrows its
 * neighbour's, unless it came after `until_ns`. Graphs that hold the same get one label. */
void link_graphs(struct trace *trace, struct catalog *launches, int64_t until_ns);
/* Gives each collective its call and place. */
void link_collectives(struct trace *trace);
/* Parts of link_calls. */
void link_graph_updates(struct trace *trace);
void link_pool_releases(struct trace *trace);
void link_held_copies(struct trace *trace);

#endif
