/* What the calling threads know of a stream: enough to tell whether the event that closed the last
 * bracket can open the next. */
#ifndef SYNCPROF_STREAM_STATE_H
#define SYNCPROF_STREAM_STATE_H

#include <stdatomic.h>
#include <stdbool.h>

enum stream_tail {
    TAIL_UNKNOWN,   /* something that we did not time may hold the stream */
    TAIL_MARKERS,   /* our event, then only things that take a microsecond or two */
    TAIL_OUR_EVENT, /* the last thing on the stream is our event */
};

struct stream {
    struct context *context;
    int number;
    bool orders_with_legacy;
    atomic_int tail;
    atomic_uint holds_seen, unrecorded_gates_seen;
};

/* The legacy stream waits for every blocking stream of its context, and they wait for it. */
struct legacy_order {
    atomic_uint legacy_turns;
    atomic_bool others_used;
};

#endif
