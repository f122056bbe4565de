/* The profiler's own threads, which the program must not notice. Any thread. */
#ifndef SYNCPROF_OWN_THREAD_H
#define SYNCPROF_OWN_THREAD_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

/* With every signal blocked, and detached if `joinable` is NULL. Returns 0, or the error. */
int own_thread_start(void *(*run)(void *unused), pthread_t *joinable);

/* Gives the calling thread a table of descriptors that the program does not share, with copies of
 * those below `kept`. False before Linux 5.9. Such a thread must be joined: the last one to end
 * runs `exit`, which writes what is left in the program's streams. */
bool own_descriptors(unsigned kept);

/* False if the time ran out first. */
bool own_thread_await(sem_t *semaphore, int64_t timeout_ns);

/* A process whose main thread called pthread_exit lives until its last thread ends, which must not
 * be left to ours. */
bool own_threads_are_the_last(unsigned count);

#endif
