/* One process's trace in memory: its calls, ranges and clock reads, in time order and linked. */
#ifndef SYNCPROF_TRACE_TRACE_H
#define SYNCPROF_TRACE_TRACE_H

#include "analysis/sources/sources.h"
#include "analysis/support/catalog.h"
#include "analysis/trace/call.h"

/* A range deeper than this is taken as a neighbour of the one that encloses it. */
#define MAX_RANGE_DEPTH 64

/* What a function's name tells about it. */
enum label_trait {
    RECORDS_EVENT = 1 << 0,
    WAITS_FOR_EVENT = 1 << 1,
    READS_EVENTS = 1 << 2,
    NAMED_ASYNC = 1 << 3,
    FREES = 1 << 4,
    LOADS_COMPILED = 1 << 5, /* how a just-in-time compiler hands over its code */
    UPLOADS = 1 << 6,
    DOWNLOADS = 1 << 7,
    STAYS_ON_DEVICE = 1 << 8,
};

/* What calls of the same function on the same kernel or direction have in common. */
struct label {
    enum trace_kind kind;
    char *api, *name, *symbol;
    unsigned traits;
};

/* Where calls come from: a line of source, or for calls that have no site, their label. */
struct place {
    char *cell; /* NULL if it is not a site */
    struct source source;
    bool native;
};

/* A stream, or a whole device for the calls that name no stream. */
struct lane {
    int64_t stream;
    uint32_t device;
};

struct range {
    int64_t id, parent_id, start_ns, host_ns;
    uint32_t parent, depth, label, place;
};

struct clock_read {
    int64_t id, start_ns;
    uint32_t label, place, thread;
    bool never_starts, never_stops; /* a stopwatch */
};

struct trace {
    struct call *calls; /* those with no start come first */
    struct range *ranges;
    struct clock_read *reads;
    uint32_t call_count, first_started, range_count, read_count, record_count;
    struct catalog labels, places, lanes, threads, devices;
    bool python;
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

static inline const struct lane *lane_at(const struct trace *trace, uint32_t index)
{
    return catalog_at(&trace->lanes, index);
}

static inline bool has_trait(const struct trace *trace, const struct call *call, unsigned traits)
{
    return label_at(trace, call->label)->traits & traits;
}

/* The function's name, or failing that the kind's. */
const char *label_function(const struct label *label);
/* The kernel's name, or a copy's direction, or the function. */
const char *label_title(const struct label *label);
/* Each of these is "" if there is none. */
const char *site_of(const struct trace *trace, uint32_t place);
const char *range_name(const struct trace *trace, uint32_t range);
/* The call's site, or failing that its title. */
const char *place_name(const struct trace *trace, const struct call *call);

/* Loops over the calls that have a start, in order. */
#define EACH_CALL(trace, name)                                                                     \
    for (struct call * (name) = (trace)->calls + (trace)->first_started;                           \
         (name) < (trace)->calls + (trace)->call_count; (name)++)
/* Loops over those that the filters select, with or without a start. */
#define EACH_SELECTED_CALL(trace, name)                                                            \
    for (struct call * (name) = (trace)->calls; (name) < (trace)->calls + (trace)->call_count;     \
         (name)++)                                                                                 \
        if ((name)->marks & SELECTED)

void trace_release(struct trace *trace);

#endif
