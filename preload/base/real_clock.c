#include "preload/base/real_clock.h"

#include "preload/base/cache_line.h"
#include "preload/base/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The lookup can call an allocator that reads the clock. That read goes to the kernel. */
static _Thread_local volatile bool finding;

RUNS_BEFORE_INIT static int first_clock_gettime(clockid_t clock, struct timespec *time)
{
    real_clock_find();
    if (real_clock_gettime == first_clock_gettime)
        return (int)syscall(SYS_clock_gettime, clock, time);
    return real_clock_gettime(clock, time);
}

RUNS_BEFORE_INIT static int first_gettimeofday(struct timeval *time, void *zone)
{
    real_clock_find();
    if (real_gettimeofday == first_gettimeofday)
        return (int)syscall(SYS_gettimeofday, time, zone);
    return real_gettimeofday(time, zone);
}

READ_MOSTLY int (*volatile real_clock_gettime)(clockid_t, struct timespec *) = first_clock_gettime;
READ_MOSTLY int (*volatile real_gettimeofday)(struct timeval *, void *) = first_gettimeofday;

RUNS_BEFORE_INIT void real_clock_find(void)
{
    if (finding)
        return;
    finding = true;
    int saved_errno = errno;
    void *found = libc_dlsym()(RTLD_NEXT, "clock_gettime");
    if (found)
        real_clock_gettime = (int (*)(clockid_t, struct timespec *))found;
    found = libc_dlsym()(RTLD_NEXT, "gettimeofday");
    if (found)
        real_gettimeofday = (int (*)(struct timeval *, void *))found;
    errno = saved_errno;
    finding = false;
}
