/* Our timing events in one context: made on demand, up to a limit, and recycled. They are never
 * destroyed, and end with their context. Any thread. */
#ifndef SYNCPROF_EVENT_POOL_H
#define SYNCPROF_EVENT_POOL_H

#include "preload/base/tuning.h"
#include "preload/gpu/driver.h"

#include <pthread.h>
#include <stdatomic.h>

struct event_pool {
    CUcontext context;
    pthread_mutex_t lock;
    CUevent *spare;
    unsigned spare_count, spare_capacity;
    atomic_uint made;
};

/* The events that one thread can use without the pool's lock. */
struct event_stash {
    CUevent events[EVENTS_PER_THREAD];
    unsigned count;
};

void event_pool_init(struct event_pool *pool, CUcontext context);
/* Either may be NULL. */
void event_pool_return(struct event_pool *pool, CUevent first, CUevent second);
/* Frees the pool's memory when its context has ended. */
void event_pool_discard(struct event_pool *pool);

/* Makes sure that the stash holds `count` events, without waiting for any to come back. */
bool event_stash_fill(struct event_stash *stash, struct event_pool *pool, unsigned count);
CUevent event_stash_take(struct event_stash *stash);
void event_stash_empty(struct event_stash *stash, struct event_pool *pool);

#endif
