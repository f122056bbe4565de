/* The threads that make CUDA calls, and since when each has made none. */
#ifndef SYNCPROF_WATCHED_H
#define SYNCPROF_WATCHED_H

#include "preload/base/cache_line.h"

#include <stdatomic.h>
#include <stdint.h>

/* Any more threads than this go unseen. */
#define MAX_WATCHED 32
#define IN_CALL INT64_MAX

/* Its own thread writes it, and the sampler reads it. */
struct watched {
    NEW_CACHE_LINE atomic_int tid; /* 0 if the place is free */
    _Atomic int64_t quiet_since_ns;
    _Atomic uintptr_t thread_state; /* Python's at its last call, or 0 */
    _Atomic uintptr_t thread;       /* its pthread_t */
};

extern struct watched watched[MAX_WATCHED];

/* The session, once. */
void watched_start(void);

/* Around each recorded call but a query, under SYNCPROF_IDLE. */
void watched_call_began(void);
void watched_call_ended(int64_t time_ns);

#endif
