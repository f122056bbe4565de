/* The host clock that every time in the trace is on. Any thread. */
#ifndef SYNCPROF_CLOCK_H
#define SYNCPROF_CLOCK_H

#include <stdint.h>
#include <time.h>

/* The preload exports a clock_gettime of its own, which its own reads must not go through. */
#ifdef SYNCPROF_PRELOAD
#include "preload/base/real_clock.h"
#define READ_CLOCK real_clock_gettime
#else
#define READ_CLOCK clock_gettime
#endif

#define US INT64_C(1000)
#define MS (1000 * US)
#define SECOND (1000 * MS)

/* A time or duration that was not measured; it becomes an empty cell. */
#define UNKNOWN_NS INT64_MIN

static inline int64_t read_clock_ns(clockid_t clock)
{
    struct timespec time;
    READ_CLOCK(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t now_ns(void)
{
    return read_clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec to_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

/* The driver gives the time between two events so. */
static inline int64_t ns_from_ms(float ms)
{
    return (int64_t)((double)ms * MS + (ms < 0 ? -0.5 : 0.5));
}

static inline void sleep_ns(int64_t ns)
{
    struct timespec time = to_timespec(ns);
    nanosleep(&time, NULL);
}

static inline int64_t min_ns(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_ns(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

#endif
