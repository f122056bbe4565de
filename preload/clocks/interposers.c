/* Our clock_gettime and gettimeofday. Unless clocks are watched, each is one test and a jump. */
#include "preload/base/interposing.h"
#include "preload/base/loader.h"
#include "preload/clocks/watch.h"

__attribute__((noinline)) static int watch_clock_gettime(clockid_t clock, struct timespec *time,
                                                         const void *caller)
{
    int result = real_clock_gettime(clock, time);
    if (result == 0)
        watch_read("clock_gettime", clock,
                   clock == CLOCK_MONOTONIC ? time->tv_sec * SECOND + time->tv_nsec : UNKNOWN_NS,
                   caller);
    return result;
}

__attribute__((noinline)) static int watch_gettimeofday(struct timeval *time, void *zone,
                                                        const void *caller)
{
    int result = real_gettimeofday(time, zone);
    if (result == 0)
        watch_read("gettimeofday", CLOCK_REALTIME, UNKNOWN_NS, caller);
    return result;
}

RUNS_BEFORE_INIT EXPORTED int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (__builtin_expect(clocks_are_watched, false))
        return watch_clock_gettime(clock, time, __builtin_return_address(0));
    return real_clock_gettime(clock, time);
}

#if __GLIBC_PREREQ(2, 31)
typedef void time_zone;
#else
typedef struct timezone time_zone;
#endif

RUNS_BEFORE_INIT EXPORTED int gettimeofday(struct timeval *restrict time, time_zone *restrict zone)
{
    if (__builtin_expect(clocks_are_watched, false))
        return watch_gettimeofday(time, zone, __builtin_return_address(0));
    return real_gettimeofday(time, zone);
}
