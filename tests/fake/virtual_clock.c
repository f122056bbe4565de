#include "tests/fake/virtual_clock.h"

#include "preload/base/clock.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic int64_t program_ns = 1000 * SECOND;

/* The profiler's thread runs when it happens to, so the time that it spends is kept to itself. */
static _Thread_local int64_t writer_ns;

/* What a thread has spent other than asleep: its CPU time. */
static _Thread_local int64_t busy_ns;

static bool on_writer(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "syncprof") == 0;
}

void virtual_clock_advance_to(int64_t time_ns)
{
    if (on_writer()) {
        writer_ns = max_ns(now_ns(), time_ns);
        return;
    }
    int64_t old_ns = program_ns;
    busy_ns += max_ns(time_ns - old_ns, 0);
    while (old_ns < time_ns && !atomic_compare_exchange_weak(&program_ns, &old_ns, time_ns))
        continue;
}

/* While it is at work the writer sees only its own time; after a sleep it catches up. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock == CLOCK_THREAD_CPUTIME_ID)
        *time = to_timespec(busy_ns);
    else if (clock == CLOCK_MONOTONIC)
        *time = to_timespec(writer_ns ? writer_ns : program_ns);
    else
        return (int)syscall(SYS_clock_gettime, clock, time);
    return 0;
}

int nanosleep(const struct timespec *time, struct timespec *remaining)
{
    int result = (int)syscall(SYS_nanosleep, time, remaining);
    if (on_writer())
        writer_ns = program_ns;
    else
        program_ns += time->tv_sec * SECOND + time->tv_nsec;
    return result;
}
