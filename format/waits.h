/* How much of a call was a wait for earlier GPU work: its blocked_ns. The preload's sweep and the
 * readers of other profilers' traces each gather the facts, and judge them here.
 * See docs/internals/architecture.md#the-sweep. */
#ifndef SYNCPROF_FORMAT_WAITS_H
#define SYNCPROF_FORMAT_WAITS_H

#include "format/trace.h"

#include <stdbool.h>
#include <stdint.h>

/* An unhindered call takes under 10 us. Only one that took longer than this may have waited. */
#define SLOW_CALL_NS INT64_C(20000)
/* A synchronize returns sooner than this after its work has ended, even if its thread slept. */
#define LATE_WAKE_NS INT64_C(200000)
/* A call that is not known to wait is believed to only at this many times its kind's usual time. */
#define UNUSUAL_CALL_FACTOR 4
/* Until that is known, assume the time of a slow allocation. */
#define ASSUMED_USUAL_CALL_NS INT64_C(500000)
/* How far two times from different clocks or streams may differ and still be the same moment. */
#define CLOCK_SLACK_NS INT64_C(2000)
/* The launch queue holds about 1,000 entries, an operation takes up to three, and streams can
 * share a queue. Below this many operations a slow launch has another cause. */
#define DEEP_QUEUE_OPERATIONS 128
/* Queries closer than this are back to back, whatever they ask about. */
#define POLL_SHORT_GAP_NS INT64_C(50000)

/* A call that has returned. */
struct wait_facts {
    enum trace_kind kind;
    int64_t start_ns, api_ns, return_ns;
    int64_t awaited_end_ns;    /* of the last work that it may have waited for; or 0 */
    bool awaited_unknown;      /* some of that work has no times */
    bool awaited_remains;      /* some of it outlasted the call */
    unsigned operations_ahead; /* on its stream */
    bool is_first, has_failed;
    bool may_wait;           /* the driver is known to wait for the GPU in calls like this */
    bool ends_before_return; /* its own work does */
    int64_t *usual_call_ns;  /* of each kind, in its context; 0 until there has been one */
};

/* Follows the median of a stream of times. `usual_ns` is 0 until there has been a sample. */
static inline void track_usual(int64_t *usual_ns, int64_t sample_ns)
{
    int64_t step_ns = *usual_ns / 16 + 1;
    if (!*usual_ns)
        *usual_ns = sample_ns;
    else
        *usual_ns += sample_ns > *usual_ns ? step_ns : -step_ns;
}

/* As in "API synchronization behavior" in the CUDA driver API reference. */
static inline bool copy_ends_before_return(bool to_pageable, bool is_synchronous, bool is_pinned)
{
    return to_pageable || (is_synchronous && is_pinned);
}

static inline int64_t part_of_call_ns(const struct wait_facts *call, int64_t until_ns)
{
    if (until_ns <= call->start_ns)
        return 0;
    return until_ns - call->start_ns < call->api_ns ? until_ns - call->start_ns : call->api_ns;
}

/* Whether it returned too long after the work that we know of for that to have been all. */
static inline bool outlasted_awaited_work(const struct wait_facts *call)
{
    return call->return_ns - call->awaited_end_ns > LATE_WAKE_NS &&
           call->return_ns - call->start_ns > LATE_WAKE_NS;
}

/* Earlier work can end during a call by chance. Believe that the call waited for it only if it must
 * have, if it is a known waiter and was slow, or if it was far slower than usual and spent most of
 * its time that way. */
static inline int64_t credible_wait_ns(const struct wait_facts *call, int64_t until_ns)
{
    int64_t wait_ns = part_of_call_ns(call, until_ns);
    if (!wait_ns || call->ends_before_return)
        return wait_ns;
    int64_t usual_ns = call->usual_call_ns[call->kind];
    if (!usual_ns)
        usual_ns = ASSUMED_USUAL_CALL_NS;
    bool unusual = call->api_ns > usual_ns * UNUSUAL_CALL_FACTOR && wait_ns >= call->api_ns / 2;
    return call->api_ns > SLOW_CALL_NS && (call->may_wait || unusual) ? wait_ns : 0;
}

/* Of a call with work of its own, for which its stream was free at `ready_ns`. */
static inline int64_t wait_for_stream_ns(const struct wait_facts *call, int64_t ready_ns)
{
    bool work_was_ahead = call->awaited_end_ns || call->awaited_unknown;
    int64_t until_ns =
        work_was_ahead && ready_ns <= call->return_ns + CLOCK_SLACK_NS ? ready_ns : 0;
    /* A first launch loads its code, which can wait for every stream. */
    if (call->is_first && !call->awaited_remains && call->awaited_end_ns > until_ns)
        until_ns = call->awaited_end_ns;
    return credible_wait_ns(call, until_ns);
}

/* Of any other call, unless `awaited_unknown`. */
static inline int64_t wait_for_earlier_work_ns(const struct wait_facts *call)
{
    if (call->kind != KIND_SYNC)
        return call->awaited_remains ? 0 : credible_wait_ns(call, call->awaited_end_ns);
    return call->awaited_remains && !call->has_failed ? call->api_ns
                                                      : part_of_call_ns(call, call->awaited_end_ns);
}

static inline bool is_slow_by_nature(const struct wait_facts *call)
{
    return call->is_first || call->may_wait;
}

/* Whether its time tells what is usual for its kind. */
static inline bool is_unhindered(const struct wait_facts *call, int64_t blocked_ns)
{
    return !is_slow_by_nature(call) && call->operations_ahead < DEEP_QUEUE_OPERATIONS &&
           blocked_ns <= 0;
}

/* The first of its kind in a deep queue has only the kernels to go by. */
static inline enum trace_kind kind_to_go_by(const struct wait_facts *call)
{
    return call->usual_call_ns[call->kind] ? call->kind : KIND_KERNEL;
}

/* When the queue is full, a launch waits for one slot and not for the GPU to drain, so the wait
 * shows only as time beyond the usual. `beside_ns` is such time just outside the call. Gives 0 if
 * the queue was not full. */
static inline int64_t wait_for_room_ns(const struct wait_facts *call, int64_t beside_ns)
{
    if (is_slow_by_nature(call) || call->operations_ahead < DEEP_QUEUE_OPERATIONS)
        return 0;
    int64_t usual_ns = call->usual_call_ns[kind_to_go_by(call)];
    int64_t wait_ns = (call->api_ns > usual_ns ? call->api_ns - usual_ns : 0) + beside_ns;
    return wait_ns > usual_ns && wait_ns > CLOCK_SLACK_NS ? wait_ns : 0;
}

#endif
