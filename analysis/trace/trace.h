/* One process's trace in memory: its calls, ranges and clock reads, in time order and linked. */
#ifndef SYNCPROF_TRACE_TRACE_H
#define SYNCPROF_TRACE_TRACE_H

#include "analysis/sources/sources.h"
#include "analysis/support/order.h"
#include "analysis/trace/call.h"
#include "analysis/trace/collectives.h"
#include "analysis/trace/graphs.h"
#include "analysis/trace/label.h"
#include "analysis/trace/resources.h"
#include "analysis/trace/stacks.h"

/* A range deeper than this is taken as a neighbour of the one that encloses it. */
#define MAX_RANGE_DEPTH 64
/* More ranges than this, each wholly inside the last, are refused. The preload cannot hold more
 * open at once. Ranges that merely overlap can form a chain of any length. */
#define MAX_NESTED_RANGES 131072

/* Where calls come from: a line of source, or for calls that have no site, their label. */
struct place {
    char *cell; /* NULL if it is not a site */
    struct source source;
    bool native;
    char *library_line; /* which made its calls, where a site has been split by that; or NULL */
    uint32_t whole;     /* the place that it was then split from */
};

/* A stream, or a whole device for the calls that name no stream. */
struct lane {
    int64_t stream;
    uint32_t device;
};

struct range {
    int64_t id, parent_id, start_ns, host_ns, line;
    int64_t tid;
    uint32_t parent, depth, label, place;
    uint32_t node; /* in the tree of ranges */
    uint16_t tags;
    bool is_pending;
};

/* The ranges that have one name and domain, inside the same others. Parents come first. */
struct range_node {
    uint32_t parent, first_range;
    bool in_library; /* made by one for itself, or inside such a range */
};

/* A call that has no final row. Its `api_ns` is UNMEASURED if it had not returned. */
struct pending_call {
    struct call call;
    bool awaits_gpu, is_whole; /* the second: it had no GPU work to wait for */
    bool has_ended;            /* its work has no times yet, but a synchronize saw it end */
};

/* A call that waited for the driver's lock, and the other thread's call that had it. */
struct stall {
    struct call call, holder;
    int64_t time_ns;
    bool is_on_gpu; /* its work waited, and not the call */
};

struct clock_read {
    int64_t id, start_ns, range_id;
    uint32_t label, place, thread, range;
    bool never_starts, never_stops; /* a stopwatch */
};

struct trace {
    struct call *calls;           /* those with no start come first */
    struct pending_call *pending; /* likewise. No figure takes them in */
    uint64_t *specials;           /* a bit for each call that has a start and is_special */
    struct range *ranges;
    struct clock_read *reads;
    uint32_t call_count, first_started, pending_count, range_count, read_count, record_count;
    int64_t open_until_ns;   /* how long what never ended is known to have lasted */
    int64_t absent_range_id; /* the least that a row names and no range has; or UNMEASURED */
    struct resources resources;
    struct catalog labels, places, lanes, threads, devices, range_tree;
    struct stacks stacks;
    struct graphs graphs;
    struct collectives collectives;
    struct stall *stalls;
    uint32_t stall_count;
    int64_t stalled_self_ns; /* the part of those that the rows had as the profiler's */
    bool python, has_sites;
    bool by_torch; /* torch.profiler recorded it, so a site is at best a function */
    struct sources *sources;
    char *sources_problem; /* why some sites have no line; or NULL */
};

static inline const struct label *label_at(const struct trace *trace, uint32_t index)
{
    return catalog_at(&trace->labels, index);
}

static inline const struct place *place_at(const struct trace *trace, uint32_t index)
{
    return catalog_at(&trace->places, index);
}

/* The place of a call's site, whichever library line made it. */
static inline uint32_t site_place(const struct trace *trace, const struct call *call)
{
    const struct place *place = place_at(trace, call->place);
    return place->library_line ? place->whole : call->place;
}

static inline const struct lane *lane_at(const struct trace *trace, uint32_t index)
{
    return catalog_at(&trace->lanes, index);
}

static inline bool has_in_api(const struct trace *trace, const struct call *call, const char *part)
{
    return strstr(label_at(trace, call->label)->api, part);
}

static inline const struct launch_shape *shape_at(const struct trace *trace, uint32_t index)
{
    return catalog_at(&trace->resources.shapes, index);
}

static inline struct call *operation_at(const struct trace *trace, uint32_t index)
{
    return catalog_at(&trace->graphs.operations, index);
}

static inline const struct range_node *range_node_at(const struct trace *trace, uint32_t index)
{
    return catalog_at(&trace->range_tree, index);
}

static inline int64_t tid_of(const struct trace *trace, uint32_t thread)
{
    return *(const int64_t *)catalog_at(&trace->threads, thread);
}

/* Its CUDA ordinal. */
static inline int64_t device_of(const struct trace *trace, uint32_t lane)
{
    return *(const int64_t *)catalog_at(&trace->devices, lane_at(trace, lane)->device);
}

static inline bool has_trait(const struct trace *trace, const struct call *call, unsigned traits)
{
    return label_at(trace, call->label)->traits & traits;
}

/* Whether any label has all of these traits. If none does, a walk through the calls is saved. */
bool any_has_traits(const struct trace *trace, unsigned traits);
bool any_is_of_kind(const struct trace *trace, enum trace_kind kind);

/* Of a call or node; NULL if it is none, nor a graph that may hide some. */
static inline struct collective *collective_of_call(const struct trace *trace,
                                                    const struct call *call)
{
    bool may_be = trace->collectives.count && did_run(call) &&
                  (call->kind == KIND_GRAPH || has_trait(trace, call, COLLECTIVE));
    return may_be ? collectives_find(&trace->collectives, call, device_of(trace, call->lane))
                  : NULL;
}

/* The part of its execution in which it is known to have waited for other ranks. */
static inline int64_t peer_wait_ns(const struct trace *trace, const struct call *call)
{
    const struct collective *collective = collective_of_call(trace, call);
    return collective ? up_to(collective->wait_ns, call->exec_ns) : 0;
}

/* Each of these is "" if there is none. */
const char *site_of(const struct trace *trace, uint32_t place);
const char *function_of(const struct trace *trace, uint32_t place);
/* Of the innermost range that the user made, from this one outwards. */
const char *range_name(const struct trace *trace, uint32_t range);
/* The call's line of source, or failing that its title. */
const char *place_name(const struct trace *trace, const struct call *call);

/* The processor stops reading ahead at each page's end, and a report walks the calls dozens of
 * times. This asks for the lines of the cache that a later call has. */
#define CALLS_AHEAD 32
static inline __attribute__((always_inline)) void fetch_ahead(const struct call *call)
{
    uintptr_t ahead = (uintptr_t)call + CALLS_AHEAD * sizeof *call;
    __builtin_prefetch((const void *)ahead);
    __builtin_prefetch((const void *)(ahead + sizeof *call / 2));
}

static inline struct call *next_call(const struct call *call)
{
    fetch_ahead(call);
    return (struct call *)call + 1;
}

/* Loops over the calls that have a start, in order. */
#define EACH_CALL(trace, name)                                                                     \
    for (struct call * (name) = (trace)->calls + (trace)->first_started;                           \
         (name) < (trace)->calls + (trace)->call_count; (name) = next_call(name))
/* Loops over those that the tables list, with or without a start. */
#define EACH_LISTED_CALL(trace, name)                                                              \
    for (struct call * (name) = (trace)->calls; (name) < (trace)->calls + (trace)->call_count;     \
         (name) = next_call(name))                                                                 \
        if ((name)->marks & LISTED)

#define SPECIALS_IN_WORD 64

static inline bool is_special_at(const struct trace *trace, uint32_t index)
{
    return trace->specials[index / SPECIALS_IN_WORD] >> index % SPECIALS_IN_WORD & 1;
}

/* The first at or after an index; or NULL. */
static inline struct call *special_from(const struct trace *trace, size_t index)
{
    for (; index < trace->call_count; index += SPECIALS_IN_WORD - index % SPECIALS_IN_WORD) {
        uint64_t bits = trace->specials[index / SPECIALS_IN_WORD] >> index % SPECIALS_IN_WORD;
        if (bits)
            return &trace->calls[index + (size_t)__builtin_ctzll(bits)];
    }
    return NULL;
}

/* As EACH_CALL, for a loop that has no use for the others. It does not touch their memory. */
#define EACH_SPECIAL_CALL(trace, name)                                                             \
    for (struct call * (name) = special_from(trace, (trace)->first_started); (name);               \
         (name) = special_from(trace, (size_t)((name) - (trace)->calls) + 1))

/* The index of the first call that begins at this time or later; `call_count` if none does. */
static inline uint32_t first_call_from(const struct trace *trace, int64_t time_ns)
{
    uint32_t first = trace->first_started;
    return first + (uint32_t)COUNT_BELOW(struct call, start_ns, trace->calls + first,
                                         trace->call_count - first, time_ns);
}

/* Zeroed, it is at the start. */
struct call_cursor {
    uint32_t calls, pending;
};

/* Steps through the calls that have a start and the pending ones, in order. NULL after the last. */
const struct call *next_call_or_pending(const struct trace *trace, struct call_cursor *cursor);

void trace_release(struct trace *trace);

#endif
