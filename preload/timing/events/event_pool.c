#include "preload/timing/events/event_pool.h"

/* Entering the context costs about as much as an event, so make a few at a time. */
#define EVENTS_MADE_TOGETHER 4

struct event_batch {
    struct slab_item item;
    unsigned count;
    CUevent events[EVENTS_PER_BATCH];
};

static struct slab batches;

void event_pools_start(void)
{
    slab_start(&batches, sizeof(struct event_batch), MAX_EVENT_BATCHES);
}

void event_pool_discard(struct event_pool *pool)
{
    pool->context = NULL;
    for (struct event_batch *batch; (batch = slab_pop(&batches, &pool->batches));)
        slab_give_back(&batches, batch);
}

static void hand_over_batch(struct event_stash *stash, struct event_pool *pool)
{
    unsigned count = stash->count < EVENTS_PER_BATCH ? stash->count : EVENTS_PER_BATCH;
    stash->count -= count;
    struct event_batch *batch = pool->context ? slab_take(&batches) : NULL;
    if (!batch)
        return;
    batch->count = count;
    memcpy(batch->events, stash->events + stash->count, count * sizeof(CUevent));
    slab_push(&batches, &pool->batches, batch);
}

/* A thread that then falls idle keeps what it took, so its share grows only with its use. */
__attribute__((noinline)) static bool take_batch(struct event_stash *stash, struct event_pool *pool)
{
    struct event_batch *batch = slab_pop(&batches, &pool->batches);
    if (!batch)
        return false;
    if (stash->share < EVENTS_PER_BATCH)
        stash->share += EVENTS_MADE_TOGETHER;
    unsigned count = batch->count < stash->share ? batch->count : stash->share;
    batch->count -= count;
    memcpy(stash->events + stash->count, batch->events + batch->count, count * sizeof(CUevent));
    stash->count += count;
    if (batch->count)
        slab_push(&batches, &pool->batches, batch);
    else
        slab_give_back(&batches, batch);
    return true;
}

void event_pool_stock(struct event_pool *pool, unsigned count, int64_t deadline_ns)
{
    struct event_stash stash = {0};
    CUevent event = NULL;
    while (pool->made < count && now_ns() < deadline_ns &&
           driver.event_create(&event, CU_EVENT_DEFAULT) == CUDA_SUCCESS) {
        pool->made++;
        event_stash_put(&stash, pool, event);
    }
    event_stash_empty(&stash, pool);
}

SELDOM static void make_events(struct event_stash *stash, struct event_pool *pool)
{
    CUcontext context = pool->context;
    struct driver_visit visit;
    if (!context || pool->made >= MAX_EVENTS_PER_CONTEXT || !driver_enter(context, &visit))
        return;
    while (stash->count < EVENTS_MADE_TOGETHER &&
           driver.event_create(&stash->events[stash->count], CU_EVENT_DEFAULT) == CUDA_SUCCESS) {
        stash->count++;
        pool->made++;
    }
    driver_leave(&visit);
}

bool event_stash_fill(struct event_stash *stash, struct event_pool *pool, unsigned count)
{
    while (stash->count < count && take_batch(stash, pool))
        continue;
    if (stash->count < count)
        make_events(stash, pool);
    return stash->count >= count;
}

CUevent event_stash_take(struct event_stash *stash)
{
    /* The writer's core was the last to read the driver's record of the next one. */
    if (stash->count > 1)
        __builtin_prefetch(stash->events[stash->count - 2], 1);
    return stash->events[--stash->count];
}

void event_stash_put(struct event_stash *stash, struct event_pool *pool, CUevent event)
{
    if (!event)
        return;
    stash->events[stash->count++] = event;
    if (stash->count >= EVENTS_PER_BATCH)
        hand_over_batch(stash, pool);
}

void event_stash_empty(struct event_stash *stash, struct event_pool *pool)
{
    while (stash->count)
        hand_over_batch(stash, pool);
}
