/* What timing with events keeps in each context, and in each thread's part of one. */
#ifndef SYNCPROF_STATE_H
#define SYNCPROF_STATE_H

#include "preload/gpu/contexts.h"
#include "preload/timing/events/event_pool.h"
#include "preload/timing/events/gpu_clock.h"

struct context_events {
    struct event_pool pool;
    NEW_CACHE_LINE struct gpu_clock clock;
    /* The writer's. */
    struct event_stash read_events;
    int64_t last_kernel_end_ns;
    int last_kernel_stream, last_ended_stream;
};

static inline struct context_events *events_of(struct context *context)
{
    return (struct context_events *)context->timers_part;
}

static inline struct event_stash *stash_of(struct thread_context *mine)
{
    return (struct event_stash *)mine->timers_part;
}

#endif
