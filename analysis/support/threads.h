/* Lends the cores that the command may use to work that can also be done without them. Whoever
 * starts a thread joins it before returning to a verb, since some verbs fork. */
#ifndef SYNCPROF_SUPPORT_THREADS_H
#define SYNCPROF_SUPPORT_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* Beside the main one. More would gain little, and their stacks count against `ulimit -d`. */
#define MAX_THREADS 7

struct thread {
    pthread_t id;
    void (*run)(void *context);
    void *context;
};

/* False if no core is spare, or the system refuses. `thread` must stay in place until joined. */
bool thread_start(struct thread *thread, void (*run)(void *context), void *context);
void thread_join(struct thread *thread);

/* Only that one may print. */
bool thread_is_main(void);

/* How many could be started now. */
size_t threads_spare(void);

/* Runs the tasks from 0 up to `count`, begun in that order, on this thread and on spare cores. The
 * first is always on this one. */
void threads_share(size_t count, void (*task)(void *context, size_t index), void *context);
/* Keeps them on this thread if they go through too few `calls` for another to pay. */
void threads_share_if_long(size_t calls, size_t count, void (*task)(void *context, size_t index),
                           void *context);

#endif
