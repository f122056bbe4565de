/* One CUDA call of a trace, in memory, and the questions that everyone asks of it. */
#ifndef SYNCPROF_TRACE_CALL_H
#define SYNCPROF_TRACE_CALL_H

#include "analysis/support/measure.h"
#include "format/trace.h"

/* An index that points nowhere. */
#define NONE UINT32_MAX
/* A setup call quicker than this found its work already done. */
#define REAL_SETUP_NS (20 * US)

/* What is known of a call beyond its row. */
enum call_mark {
    SYNCHRONOUS = 1 << 0,    /* a copy that the user's line does not return from until it is over */
    ENDS_COPY = 1 << 1,      /* the synchronize with which a library makes such a copy */
    BEFORE_CLOCK = 1 << 2,   /* its thread read a clock before its next call */
    SELECTED = 1 << 3,       /* by the report's filters of time and range */
    GUESSED_GPU = 1 << 4,    /* not timed: its GPU times are estimates */
    GUESSED_WAIT = 1 << 5,   /* likewise its blocked_ns */
    LISTED = 1 << 6,         /* selected, and by the filter of names too */
    PENDING = 1 << 7,        /* it has no final row */
    UPDATES_GRAPH = 1 << 8,  /* it is part of changing a graph that has run, which is no start-up */
    STALLED = 1 << 9,        /* its blocked_ns is a wait for another thread's call */
    RELEASES_POOL = 1 << 10, /* a synchronize whose own time is a memory pool's freeing */
    IN_GRAPH = 1 << 11,      /* it is no call, but stands for runs of an operation in a graph */
};

/* There may be tens of millions, so it is kept small. Indexes are into the lists of struct trace.
 */
struct call {
    int64_t id, start_ns, api_ns, self_ns, blocked_ns, exec_ns, gpu_start_ns;
    union {
        int64_t queue_ns;
        int64_t read_ns; /* of an elapsed-time read */
    };
    union {
        int64_t bytes;
        /* Of a sync or event call: which of the program's event records it is or refers to. */
        struct {
            uint32_t record, since;
        };
    };
    union {
        int64_t range_id; /* until the trace is whole */
        struct {
            uint32_t range, next_in_lane;
        };
    };
    union {
        uint32_t shape;  /* of a kernel that is not pending */
        uint32_t buffer; /* of a copy: its pinned memory; or NONE */
        uint32_t replay; /* of a graph's launch: 1 + the one that shows its nodes; or 0 */
        bool to_host;    /* of a prefetch */
    };
    uint32_t weight, label, place, thread, lane;
    uint32_t context; /* in the trace's stacks; or NONE */
    uint16_t tags;
    uint16_t kind : 4;   /* enum trace_kind */
    uint16_t marks : 12; /* enum call_mark */
};

_Static_assert(TAG_COUNT <= 16, "the tags of a call fit");
_Static_assert(KIND_COUNT <= 16, "the kind of a call fits");

static inline bool is_launch_kind(enum trace_kind kind)
{
    return kind == KIND_KERNEL || kind == KIND_GRAPH;
}

static inline bool is_copy_kind(enum trace_kind kind)
{
    return kind == KIND_MEMCPY || kind == KIND_MEMSET;
}

static inline bool is_launch(const struct call *call)
{
    return is_launch_kind(call->kind);
}

static inline bool is_copy(const struct call *call)
{
    return is_copy_kind(call->kind);
}

/* A graph's launch whose work is known node by node: from its own, or under sampling from those of
 * a neighbour. Sums of execution take the nodes in its place. */
static inline bool is_opened(const struct call *call)
{
    return call->kind == KIND_GRAPH && call->replay;
}

static inline bool names_events(const struct call *call)
{
    return call->kind == KIND_SYNC || call->kind == KIND_EVENT;
}

static inline bool did_run(const struct call *call)
{
    return !(call->tags & (TAG_CAPTURED | TAG_FAILED));
}

/* Whether it kept the GPU busy. */
static inline bool is_work(const struct call *call)
{
    return (is_launch(call) || is_copy(call)) && did_run(call);
}

/* Whether it held its stream for a known time: work, or a host function or value wait. */
static inline bool is_on_gpu(const struct call *call)
{
    return call->gpu_start_ns != UNMEASURED && call->exec_ns != UNMEASURED && did_run(call) &&
           !names_events(call);
}

static inline bool is_timed_work(const struct call *call)
{
    return is_work(call) && is_on_gpu(call);
}

/* Queries that came back at once are a look, not a wait, even if the work was not over. */
static inline bool is_synchronize(const struct call *call)
{
    return call->kind == KIND_SYNC && did_run(call) &&
           (!(call->tags & TAG_POLL) || call->blocked_ns >= REAL_SETUP_NS);
}

/* Nearly every call of a long trace is a kernel's launch that ran and met nothing on its way. */
static inline bool is_special(const struct call *call)
{
    const unsigned usual_tags = TAG_UPPER_BOUND | TAG_BORROWED | TAG_SERIALIZED | TAG_CONCURRENT;
    return call->kind != KIND_KERNEL || (call->tags & ~usual_tags) || call->blocked_ns > 0;
}

static inline bool is_one_time(const struct call *call)
{
    return (call->kind == KIND_SETUP || (call->tags & (TAG_FIRST | TAG_CAPTURED))) &&
           !(call->marks & UPDATES_GRAPH);
}

static inline bool is_real_setup(const struct call *call)
{
    return is_one_time(call) && (call->kind != KIND_SETUP || call->api_ns >= REAL_SETUP_NS);
}

static inline int64_t return_ns(const struct call *call)
{
    return call->start_ns + or_zero(call->api_ns);
}

static inline int64_t gpu_end_ns(const struct call *call)
{
    return call->gpu_start_ns + call->exec_ns;
}

static inline int64_t waited_ns(const struct call *call)
{
    return up_to(call->blocked_ns, call->api_ns);
}

static inline int64_t unblocked_ns(const struct call *call)
{
    return or_zero(call->api_ns) - waited_ns(call);
}

#endif
