/* Our timing events in one context: made on demand, up to a limit, and recycled. They are never
 * destroyed, and end with their context. They pass between threads in batches, with no lock. */
#ifndef SYNCPROF_EVENT_POOL_H
#define SYNCPROF_EVENT_POOL_H

#include "preload/base/slab.h"
#include "preload/base/tuning.h"
#include "preload/gpu/driver.h"

/* Any thread. */
struct event_pool {
    _Atomic CUcontext context; /* NULL once it has ended */
    struct slab_stack batches;
    atomic_uint made;
};

/* One thread's own events: those that it will record, or has finished reading. */
struct event_stash {
    unsigned count;
    unsigned share; /* how many it takes from the pool at a time */
    CUevent events[2 * EVENTS_PER_BATCH];
};

void event_pools_start(void);
/* Makes events ahead of need, until `deadline_ns` at the latest. Call inside driver_enter. */
void event_pool_stock(struct event_pool *pool, unsigned count, int64_t deadline_ns);
/* When its context has ended. */
void event_pool_discard(struct event_pool *pool);

/* Makes sure that the stash holds `count` events, without waiting for any to come back. */
bool event_stash_fill(struct event_stash *stash, struct event_pool *pool, unsigned count);
CUevent event_stash_take(struct event_stash *stash);
/* `event` may be NULL. A stash that grows hands a batch to the pool. */
void event_stash_put(struct event_stash *stash, struct event_pool *pool, CUevent event);
void event_stash_empty(struct event_stash *stash, struct event_pool *pool);

#endif
