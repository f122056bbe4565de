#include "analysis/support/threads.h"

#include "analysis/support/containers.h"
#include "analysis/support/measure.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* No analysis recurses. */
#define STACK_BYTES ((size_t)512 << 10)
/* As many as Linux can be built for. */
#define MAX_CORES 8192
/* The build for TSan lowers it. */
#ifndef THREADED_CALLS
#define THREADED_CALLS 4000
#endif

static atomic_int running;
static _Thread_local bool is_started;

static int allowed(void)
{
    cpu_set_t cores[MAX_CORES / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof cores, cores) != 0)
        return 0;
    return (int)least(CPU_COUNT_S(sizeof cores, cores) - 1, MAX_THREADS);
}

size_t threads_spare(void)
{
    return (size_t)or_zero(allowed() - atomic_load(&running));
}

static void *begin(void *argument)
{
    const struct thread *thread = argument;
    is_started = true;
    thread->run(thread->context);
    atomic_fetch_sub(&running, 1);
    return NULL;
}

/* Signals from outside stay the main thread's. Those of a thread's own faults cannot. */
static bool create(struct thread *thread)
{
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGXFSZ};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool is_created = pthread_create(&thread->id, &attributes, begin, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return is_created;
}

bool thread_start(struct thread *thread, void (*run)(void *context), void *context)
{
    *thread = (struct thread){.run = run, .context = context};
    if (atomic_fetch_add(&running, 1) < allowed() && create(thread))
        return true;
    atomic_fetch_sub(&running, 1);
    return false;
}

void thread_join(struct thread *thread)
{
    pthread_join(thread->id, NULL);
}

bool thread_is_main(void)
{
    return !is_started;
}

struct tasks {
    size_t count;
    void (*task)(void *context, size_t index);
    void *context;
    atomic_size_t next;
};

static void run_tasks(void *context)
{
    struct tasks *tasks = context;
    for (size_t index; (index = atomic_fetch_add(&tasks->next, 1)) < tasks->count;)
        tasks->task(tasks->context, index);
}

void threads_share(size_t count, void (*task)(void *context, size_t index), void *context)
{
    struct tasks tasks = {count, task, context, .next = 1};
    struct thread threads[MAX_THREADS];
    size_t started = 0;
    while (started + 1 < count && started < MAX_THREADS &&
           thread_start(&threads[started], run_tasks, &tasks))
        started++;
    if (count)
        task(context, 0);
    run_tasks(&tasks);
    while (started)
        thread_join(&threads[--started]);
}

void threads_share_if_long(size_t calls, size_t count, void (*task)(void *context, size_t index),
                           void *context)
{
    if (calls >= THREADED_CALLS)
        threads_share(count, task, context);
    else
        for (size_t index = 0; index < count; index++)
            task(context, index);
}
