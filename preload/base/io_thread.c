#include "preload/base/io_thread.h"

#include "preload/base/interposing.h"
#include "preload/base/own_thread.h"
#include "preload/base/tuning.h"

#include <semaphore.h>
#include <stddef.h>

static pthread_t thread;
static sem_t job_given, job_done;
static void (*given_job)(void *data); /* NULL to end the thread */
static void *given_data;

/* Whoever holds this is the writer. */
static pthread_mutex_t baton = PTHREAD_MUTEX_INITIALIZER;
static uint64_t driver_visits;
static bool (*writers_stand_in)(void);

static _Thread_local bool is_io_thread;

/* False if the stand-in has taken the writer's place for good. */
static bool watch_writer(void)
{
    static uint64_t visits_seen;
    if (pthread_mutex_trylock(&baton) != 0)
        return true;
    if (driver_visits == visits_seen && !writers_stand_in())
        return false;
    visits_seen = driver_visits;
    pthread_mutex_unlock(&baton);
    return true;
}

static void *run_io_thread(void *unused)
{
    (void)unused;
    is_io_thread = inside_hook = true;
    pthread_setname_np(pthread_self(), "syncprof-file");
    for (bool needed = true; needed;) {
        if (!own_thread_await(&job_given, WATCHDOG_PERIOD_NS)) {
            if (!(needed = watch_writer()))
                pthread_detach(pthread_self());
        } else if ((needed = given_job)) {
            given_job(given_data);
            sem_post(&job_done);
        }
    }
    return NULL;
}

int io_thread_start(bool (*stand_in)(void))
{
    writers_stand_in = stand_in;
    sem_init(&job_given, 0, 0);
    sem_init(&job_done, 0, 0);
    pthread_mutex_lock(&baton);
    return own_thread_start(run_io_thread, &thread);
}

void io_thread_stop(void)
{
    given_job = NULL;
    sem_post(&job_given);
    pthread_join(thread, NULL);
}

void io_thread_run(void (*job)(void *data), void *data)
{
    if (is_io_thread) {
        job(data);
        return;
    }
    given_job = job;
    given_data = data;
    sem_post(&job_given);
    while (sem_wait(&job_done) != 0)
        continue;
}

bool io_thread_is_current(void)
{
    return is_io_thread;
}

void watchdog_enter_driver(void)
{
    driver_visits++;
    pthread_mutex_unlock(&baton);
}

void watchdog_leave_driver(void)
{
    pthread_mutex_lock(&baton);
}
