/* Spends some time in each state in turn, between two calls. Usage: idler MILLISECONDS [ENDING] */
#include <cuda.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define CHECK(call)                                                                                \
    if (call)                                                                                      \
    abort()

static long length_ms;
static atomic_bool rival_is_to_stop;

static struct timespec deadline(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    long ns = time.tv_nsec + length_ms * 1000000;
    return (struct timespec){time.tv_sec + ns / 1000000000, ns % 1000000000};
}

static void compute(void)
{
    struct timespec end = deadline(), now = {0};
    while (now.tv_sec < end.tv_sec || (now.tv_sec == end.tv_sec && now.tv_nsec < end.tv_nsec))
        clock_gettime(CLOCK_REALTIME, &now);
}

static void *be_rival(void *unused)
{
    while (!rival_is_to_stop)
        continue;
    return unused;
}

static void share_a_cpu(void)
{
    cpu_set_t one = {0};
    pthread_t rival;
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) || pthread_create(&rival, NULL, be_rival, NULL));
    compute();
    rival_is_to_stop = true;
    CHECK(pthread_join(rival, NULL));
}

static void wait_for_a_lock(void)
{
    sem_t never;
    struct timespec end = deadline();
    CHECK(sem_init(&never, 0, 0) || !sem_timedwait(&never, &end));
}

static void wait_for_a_pipe(void)
{
    int ends[2];
    CHECK(pipe(ends) || poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, (int)length_ms));
}

static void ignore(int signal_number)
{
    (void)signal_number;
}

/* By a system call that is in no list, where there is one. The timer repeats in case it is early.
 */
static void wait_for_a_signal(void)
{
    struct timeval length = {length_ms / 1000, length_ms % 1000 * 1000};
    CHECK(signal(SIGALRM, ignore) == SIG_ERR ||
          setitimer(ITIMER_REAL, &(struct itimerval){length, length}, NULL));
    pause();
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
}

static void sleep_a_while(void)
{
    CHECK(usleep((useconds_t)length_ms * 1000));
}

int main(int count, char **arguments)
{
    static void (*const activities[])(void) = {compute,           wait_for_a_lock, wait_for_a_pipe,
                                               wait_for_a_signal, share_a_cpu,     sleep_a_while};
    CUcontext context = NULL;
    CHECK(count < 2 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) ||
          cuCtxSetCurrent(context) || cuCtxSynchronize());
    length_ms = strtol(arguments[1], NULL, 10);
    for (size_t i = 0; i < sizeof activities / sizeof *activities; i++) {
        activities[i]();
        CHECK(cuCtxSynchronize());
    }
    printf("buffered until exit");
    if (count > 2)
        pthread_exit(NULL);
    return 0;
}
