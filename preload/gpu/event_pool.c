#include "preload/gpu/event_pool.h"

#include <stdlib.h>

/* Entering the context costs about as much as an event, so make a few at a time. */
#define EVENTS_MADE_TOGETHER 4

void event_pool_init(struct event_pool *pool, CUcontext context)
{
    pool->context = context;
    pthread_mutex_init(&pool->lock, NULL);
}

static void keep(struct event_pool *pool, CUevent event)
{
    if (!event || !pool->context)
        return;
    if (pool->spare_count == pool->spare_capacity) {
        unsigned capacity = pool->spare_capacity * 2 + EVENTS_PER_THREAD;
        CUevent *spare = reallocarray(pool->spare, capacity, sizeof(CUevent));
        if (!spare)
            return;
        pool->spare = spare;
        pool->spare_capacity = capacity;
    }
    pool->spare[pool->spare_count++] = event;
}

void event_pool_return(struct event_pool *pool, CUevent first, CUevent second)
{
    pthread_mutex_lock(&pool->lock);
    keep(pool, first);
    keep(pool, second);
    pthread_mutex_unlock(&pool->lock);
}

void event_pool_discard(struct event_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    free(pool->spare);
    pool->spare = NULL;
    pool->spare_count = pool->spare_capacity = 0;
    pool->context = NULL;
    pthread_mutex_unlock(&pool->lock);
}

static void make_events(struct event_stash *stash, struct event_pool *pool, CUcontext context)
{
    struct driver_visit visit;
    if (pool->made >= MAX_EVENTS_PER_CONTEXT || !driver_enter(context, &visit))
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
    if (stash->count >= count)
        return true;
    pthread_mutex_lock(&pool->lock);
    while (stash->count < EVENTS_PER_THREAD && pool->spare_count)
        stash->events[stash->count++] = pool->spare[--pool->spare_count];
    CUcontext context = pool->context;
    pthread_mutex_unlock(&pool->lock);
    if (stash->count < count && context)
        make_events(stash, pool, context);
    return stash->count >= count;
}

CUevent event_stash_take(struct event_stash *stash)
{
    return stash->events[--stash->count];
}

void event_stash_empty(struct event_stash *stash, struct event_pool *pool)
{
    while (stash->count)
        event_pool_return(pool, event_stash_take(stash), NULL);
}
