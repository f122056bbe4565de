/* The program's CUDA contexts, and what we keep in each. Any thread.
 *
 * A record is never freed, so a pointer to one stays safe. But some time after its context has
 * gone, it may come to stand for a new one, with another `serial`. */
#ifndef SYNCPROF_CONTEXTS_H
#define SYNCPROF_CONTEXTS_H

#include "format/device_size.h"
#include "format/trace.h"
#include "preload/base/cache_line.h"
#include "preload/base/tuning.h"
#include "preload/gpu/driver.h"
#include "preload/gpu/stream_state.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

/* Only the writer touches this. */
struct context_history {
    int64_t usual_call_ns[KIND_COUNT], usual_recording_ns[KIND_COUNT];
    unsigned settled_in_opening; /* see lanes_may_hold_unseen_work */
    unsigned drained_in_opening; /* the same, but of all its streams and not just one */
    unsigned untimed_lanes, busy_lanes, working_lanes;
    unsigned fed_streams; /* busy ones by harm.c's reckoning, which takes in untimed work */
    int last_fed_stream;
    int64_t stake_ns, staked_at_ns; /* harm.c's */
    /* By CUPTI: the end of the latest kernel, and of the latest on any other stream than that. */
    int last_recorded_stream;
    int64_t last_recorded_end_ns, other_recorded_end_ns;
    int64_t record_skew_ns; /* what its times have lately needed added */
};

/* Grouped by who writes what, and how often. */
struct context { /* NOLINT(clang-analyzer-optin.performance.Padding) */
    struct context *next;
    _Atomic CUcontext handle;
    atomic_int device;
    atomic_uint serial;
    atomic_bool made_by_program; /* with cuCtxCreate, so a device reset leaves it alone */
    atomic_bool is_green;        /* a part of its device's primary context */
    atomic_bool closing;         /* record no more events */
    atomic_bool closed;          /* read no more events */
    atomic_bool gone;            /* the handle may now mean another context */
    atomic_bool is_spare;        /* and so may this record */
    atomic_uint threads;         /* that have a thread_context in it */
    _Atomic int64_t retired_ns;  /* when the last was done with it, once it is gone; else 0 */
    atomic_uint closed_gates, timed_behind_gates;
    struct legacy_order legacy_order;
    struct device_size size;
    char device_name[96];

    NEW_CACHE_LINE struct stream legacy_stream;
    atomic_uint waiting_calls; /* calls under way that may wait while they hold the driver's lock */
    _Atomic int64_t last_wait_began_ns;

    NEW_CACHE_LINE atomic_uint unread_operations;
    _Atomic int64_t last_end_ns; /* of the last operation that was read */
    pthread_mutex_t clock_lock;  /* held while reading events, so that closing can wait for that */
    struct context_history history;

    NEW_CACHE_LINE char timers_part[];
};

/* What one thread keeps in one context. */
struct thread_context {
    struct thread_context *next;
    struct context *context;
    struct sampler *sampler; /* NULL until it is needed */
    struct stream default_stream;
    _Alignas(max_align_t) char timers_part[];
};

/* The size of each `timers_part`, which starts as zeros, and what to do as one begins or ends. */
struct timers_parts {
    size_t context_bytes, thread_bytes;
    void (*add)(struct context *context);
    void (*leave)(struct thread_context *mine);
};

void contexts_start(struct timers_parts timers);
/* In the child of a fork, where the locks may be held by threads that no longer exist. */
void contexts_abandon(void);

/* NULL if `handle` is no live context. */
struct context *context_for(CUcontext handle);
struct context *context_for_green(void *green_handle);
struct context *current_context(void);
/* NULL if memory has run out. */
struct thread_context *this_thread_in(struct context *context);

/* Whether a synchronize of `whole` waits for the work of `part`. */
static inline bool context_takes_in(const struct context *whole, const struct context *part)
{
    return whole == part || (whole && part->is_green && !whole->is_green &&
                             !whole->made_by_program && whole->device == part->device);
}

/* Every record, live or not, linked by `next`. */
struct context *all_contexts(void);
/* One more than the highest serial. */
unsigned contexts_made(void);

/* The writer. Whether it has been gone for long by this time, and no thread has anything in it. */
bool context_is_disused(const struct context *context, int64_t time_ns);
/* Then, once the writer has nothing of it either. */
void context_make_spare(struct context *context);

/* The process is exiting: no context, old or new, gets another event. */
void contexts_stop_timing(void);
/* After this returns, no thread of ours uses the context's events. */
void context_close(struct context *context);

#endif
