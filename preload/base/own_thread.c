#include "preload/base/own_thread.h"

#include "preload/base/clock.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 5.9, which older headers lack. */
#define CLOSE_RANGE_CALL 436
#define AFTER_UNSHARING 2

int own_thread_start(void *(*run)(void *unused), pthread_t *joinable)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = pthread_create(joinable ? joinable : &thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!error && !joinable)
        pthread_detach(thread);
    return error;
}

bool own_descriptors(unsigned kept)
{
    return syscall(CLOSE_RANGE_CALL, kept, ~0U, AFTER_UNSHARING) == 0;
}

bool own_thread_await(sem_t *semaphore, int64_t timeout_ns)
{
    struct timespec deadline = to_timespec(read_clock_ns(CLOCK_REALTIME) + timeout_ns);
    while (sem_timedwait(semaphore, &deadline) != 0) {
        if (errno != EINTR)
            return false;
    }
    return true;
}

/* Asked without opening a file, which would take a descriptor from the program. */
bool own_threads_are_the_last(unsigned count)
{
    const nlink_t dots_and_main = 3;
    char target = 0;
    struct stat tasks;
    return readlink("/proc/self/exe", &target, 1) < 0 && errno == ENOENT &&
           stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == dots_and_main + count;
}
