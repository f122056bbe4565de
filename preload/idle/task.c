#include "preload/idle/task.h"

#include "preload/base/clock.h"
#include "preload/base/lacks.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TEXT_BYTES 256
/* How Linux numbers a thread's CPU clocks. */
#define CLOCK_KIND_BITS 3
#define THREADS_USER_CLOCK 5

/* Past libc, since a tool that wraps it would take these descriptors for the program's. */
static int open_file(int tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", tid, name);
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

bool tasks_can_be_seen(void)
{
    int descriptor = open_file((int)syscall(SYS_gettid), "stat");
    return descriptor >= 0 && syscall(SYS_close, descriptor) == 0;
}

void task_open(struct task *task, int tid)
{
    *task = (struct task){tid, open_file(tid, "syscall"), open_file(tid, "stat"),
                          open_file(tid, "schedstat"), open_file(tid, "io")};
}

void task_close(struct task *task)
{
    const int descriptors[] = {task->system_call, task->status, task->schedule, task->traffic};
    for (size_t i = 0; task->tid && i < sizeof descriptors / sizeof *descriptors; i++) {
        if (descriptors[i] >= 0)
            syscall(SYS_close, descriptors[i]);
    }
    task->tid = 0;
}

static bool read_text(int descriptor, char text[TEXT_BYTES])
{
    ssize_t length =
        descriptor < 0 ? 0 : syscall(SYS_pread64, descriptor, text, (size_t)TEXT_BYTES - 1, 0L);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* Of a thread that is blocked in it. One that waits for no descriptor is only a timer. */
static enum host_state state_in(long number, uintptr_t first, uintptr_t second)
{
    switch (number) {
    case SYS_futex:
    case SYS_flock:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_wait4:
    case SYS_waitid:
        return HOST_LOCK;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return HOST_SLEEP;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return first ? HOST_IO : HOST_SLEEP;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return second ? HOST_IO : HOST_SLEEP;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
    case SYS_open:
    case SYS_stat:
    case SYS_lstat:
    case SYS_rename:
    case SYS_unlink:
    case SYS_mkdir:
#endif
    case SYS_epoll_pwait:
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_sendfile:
    case SYS_openat:
    case SYS_close:
    case SYS_newfstatat:
    case SYS_getdents64:
    case SYS_renameat:
    case SYS_unlinkat:
    case SYS_ftruncate:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_msync:
    case SYS_connect:
    case SYS_accept:
    case SYS_accept4:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_io_getevents:
        return HOST_IO;
    default:
        return HOST_ASLEEP;
    }
}

/* The letter after the name in brackets. */
static enum host_state coarse_state(const struct task *task)
{
    char text[TEXT_BYTES];
    const char *end = read_text(task->status, text) ? strrchr(text, ')') : NULL;
    if (!end || !end[1])
        return HOST_STATE_COUNT;
    if (end[2] == 'R' || end[2] == 'S')
        return end[2] == 'R' ? HOST_RUNNING : HOST_ASLEEP;
    return end[2] == 'D' ? HOST_IO : HOST_STATE_COUNT;
}

/* The file says `running`, or a system call's number and arguments, or -1 in a page fault. */
enum host_state task_state(const struct task *task, uintptr_t *futex)
{
    char text[TEXT_BYTES], *rest = NULL;
    *futex = 0;
    if (!read_text(task->system_call, text)) {
        enum host_state state = coarse_state(task);
        if (state != HOST_STATE_COUNT)
            lack_note(LACKS_SYSTEM_CALLS, "the kernel does not show threads' system calls, so "
                                          "sleep, locks and the GIL are not told apart");
        return state;
    }
    long number = strtol(text, &rest, 10);
    if (rest == text)
        return HOST_RUNNING;
    uintptr_t first = strtoull(rest, &rest, 16), second = strtoull(rest, NULL, 16);
    *futex = number == SYS_futex ? first : 0;
    return state_in(number, first, second);
}

static int64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoll(found + strlen(label), NULL, 10) : 0;
}

struct task_counts task_count(const struct task *task)
{
    char text[TEXT_BYTES];
    read_text(task->schedule, text);
    struct task_counts counts = {.queued_ns = number_after(text, " ")};
    struct timespec user = {0};
    READ_CLOCK((clockid_t)(~(unsigned)task->tid << CLOCK_KIND_BITS | THREADS_USER_CLOCK), &user);
    counts.user_ns = user.tv_sec * SECOND + user.tv_nsec;
    read_text(task->traffic, text);
    counts.bytes = number_after(text, "rchar:") + number_after(text, "wchar:");
    counts.transfers = number_after(text, "syscr:") + number_after(text, "syscw:");
    return counts;
}
