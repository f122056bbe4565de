/* What the parts of the event timer share: its state in each context and thread, and its steps. */
#ifndef SYNCPROF_EVENTS_H
#define SYNCPROF_EVENTS_H

#include "preload/gpu/contexts.h"
#include "preload/timing/events/event_pool.h"
#include "preload/timing/events/gpu_clock.h"
#include "preload/timing/lanes.h"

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

/* Once. It calls contexts_start. */
void events_start(void);

/* event_times.c and execution.c, for the writer. Each takes the oldest operation of a lane, whose
 * call has returned. */

/* Fills the row's start_event_ns and end_event_ns, as far as the GPU has got. Never waits for the
 * program's work. */
enum event_reading event_times_read(struct row *operation, int64_t now);

/* These two are as in timer.h. */
int64_t execution_ready_ns(const struct row *operation);
void execution_measure(struct row *operation, int64_t end_ns);

/* When it ended. Its events must have been read. */
int64_t execution_end_ns(const struct row *operation);

#endif
