/* A trace's communication with other ranks. It is gathered from the rows alone, so that a job's can
 * be matched without loading each trace. Zeroed, it is empty. See docs/reference/ranks.md. */
#ifndef SYNCPROF_TRACE_COLLECTIVES_H
#define SYNCPROF_TRACE_COLLECTIVES_H

#include "analysis/support/order.h"
#include "analysis/trace/call.h"
#include "analysis/trace/label.h"

/* One kernel of a collective, or one launch of a graph that may hide some. What is not known is
 * UNMEASURED or NONE. */
struct collective {
    int64_t seq, bytes, gpu_start_ns, exec_ns;
    int64_t id, start_ns;
    uint32_t series, label;
    uint32_t signature; /* the same on each of its ranks */
    uint8_t kind;       /* enum collective_kind; NO_COLLECTIVE if that is not known */
    bool is_graph, is_unfinished;
    bool is_whole; /* every rank's time in it is known, so the rest is moving data */

    /* Once the trace is linked: its call, or its graph's launch. NULL if it was left out. */
    const struct call *call;
    uint32_t place;
    /* Once it is matched: see job/matching.h. */
    uint32_t match;
    int64_t wait_ns; /* for the last rank */
    /* Once it is studied: its time with no compute beside it. */
    int64_t exposed_ns;
};

/* Those of one device that other ranks run in the same order. */
struct series {
    char *family; /* only series of one family can be the same */
    char *comm;   /* or "" */
    int64_t device, peer;
    bool has_seq;
    bool has_known_ranks;  /* every series of its family is the same */
    bool is_doubtful;      /* nothing shows that it is shared with the ranks that have its like */
    uint32_t first, count; /* in the list: by `seq`, or else by time with the untimed last */
};

struct communicator {
    int64_t ranks, rank;
};

struct collectives {
    const char *suspect; /* set it to a kernel's name to take that for one too */
    struct collective *list;
    uint32_t count;
    struct catalog series;
    struct map communicators; /* by `comm` and device */
    struct keyed *by_time;    /* on the GPU, or else on the host */
    /* Until it is finished. */
    struct map pending;
    bool has_peers, has_nodes, has_captured, has_captured_collective;
};

static inline bool is_timed_collective(const struct collective *collective)
{
    return collective->exec_ns != UNMEASURED;
}

/* Each rank of these may give another count. */
static inline bool may_differ_in_size(enum collective_kind kind)
{
    return kind == NO_COLLECTIVE || kind >= COLLECTIVE_ALL_TO_ALL;
}

/* In these a rank that only gives can be done before another comes. */
static inline bool is_loose(enum collective_kind kind)
{
    return kind == COLLECTIVE_BROADCAST || kind == COLLECTIVE_REDUCE ||
           (kind >= COLLECTIVE_GATHER && kind <= COLLECTIVE_RECV);
}

static inline const struct series *series_at(const struct collectives *all, uint32_t index)
{
    return catalog_at(&all->series, index);
}

#define EACH_IN_SERIES(all, series, name)                                                          \
    for (struct collective * (name) = (all)->list + (series)->first;                               \
         (name) < (all)->list + (series)->first + (series)->count; (name)++)

void collectives_add_meta(struct collectives *all, const struct row *row);
/* Takes a call's row, or a node's or pending one with the kind and id that it stands for. */
void collectives_add(struct collectives *all, const struct row *row, bool is_pending,
                     struct catalog *labels, uint32_t label);
/* Does all that with any row, for a trace that is not loaded. `key` is scratch space. */
void collectives_scan(struct collectives *all, const struct row *row, struct catalog *labels,
                      UT_string *key);
/* Also gives the trait COLLECTIVE to labels whose names only suggest it, if there are peers. */
void collectives_finish(struct collectives *all, struct catalog *labels);
void collectives_release(struct collectives *all);

/* That of a call or node on a device; or NULL. */
struct collective *collectives_find(const struct collectives *all, const struct call *call,
                                    int64_t device);
/* With UNMEASURED for what is not known. */
struct communicator communicator_of(const struct collectives *all, const struct series *series);

#endif
