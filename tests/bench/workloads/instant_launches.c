/* Prints the CPU time in nanoseconds that a launch on the instant driver costs its thread, beyond
 * the driver calls and clock reads that were made for it: the median over every thread's bursts.
 * It is also built as a library, whose main python_launches.py calls. */
#include "preload/base/clock.h"
#include "preload/base/median.h"
#include "tests/fake/instant.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_THREADS 8
#define BURSTS 11
#define LAUNCHES_PER_BURST 2000
#define KERNELS 64
/* Long enough for the writer to keep up with every thread: a dropped call would be cheaper. */
#define PAUSE_NS (80 * MS)
/* Not counted: these bring the code and tables back into the cache after the pause. */
#define WARMING_LAUNCHES 200

static char kernels[KERNELS][64];
static long threads, launchers;
static atomic_int bursts_done;
static bool through_runtime;
static pthread_barrier_t barrier;
static int64_t costs_ns[MOST_THREADS * BURSTS];

static int64_t burst_cost_ns(void *stream, int launches)
{
    int64_t began_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < launches; i++) {
        if (through_runtime)
            cudaLaunchKernel(kernels[i % KERNELS], stream);
        else
            cuLaunchKernel(kernels[i % KERNELS], 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL);
    }
    int64_t launched_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    instant_driver_repeat();
    int64_t bare_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - launched_ns;
    return (launched_ns - began_ns - bare_ns) / launches;
}

static void *launch_in_bursts(void *results)
{
    void *stream = NULL;
    cuStreamCreate(&stream, 1);
    for (int burst = 0; burst < BURSTS; burst++) {
        pthread_barrier_wait(&barrier);
        burst_cost_ns(stream, WARMING_LAUNCHES);
        ((int64_t *)results)[burst] = burst_cost_ns(stream, LAUNCHES_PER_BURST);
        bursts_done++;
        sleep_ns(PAUSE_NS);
    }
    return NULL;
}

/* The control: busy cores slow one another, with nothing of ours shared between them. */
static void *stay_busy_in_bursts(void *unused)
{
    for (int burst = 0; burst < BURSTS; burst++) {
        pthread_barrier_wait(&barrier);
        char text[64];
        for (int i = 0; bursts_done < (burst + 1) * launchers; i++)
            snprintf(text, sizeof text, "%d", i);
        sleep_ns(PAUSE_NS);
    }
    return unused;
}

int main(int argc, char **argv)
{
    bool in_caller = argc == 2;
    launchers = argc == 4 ? strtol(argv[2], NULL, 10) : in_caller;
    threads = argc == 4 ? strtol(argv[3], NULL, 10) : in_caller;
    if (launchers < 1 || threads < launchers || threads > MOST_THREADS) {
        fprintf(stderr, "usage: %s driver|runtime [LAUNCHING_THREADS ALL_THREADS]\n", argv[0]);
        return 2;
    }
    through_runtime = strcmp(argv[1], "runtime") == 0;
    for (int i = 0; i < KERNELS; i++)
        snprintf(kernels[i], sizeof kernels[i], "_ZN3app18elementwise_kernelILi%dEEEvPfPKfi", i);
    void *context = NULL;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);

    pthread_t ids[MOST_THREADS];
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    if (in_caller)
        launch_in_bursts(costs_ns);
    for (long i = 0; i < threads && !in_caller; i++)
        pthread_create(&ids[i], NULL, i < launchers ? launch_in_bursts : stay_busy_in_bursts,
                       &costs_ns[i * BURSTS]);
    for (long i = 0; i < threads && !in_caller; i++)
        pthread_join(ids[i], NULL);
    printf("%ld\n", (long)median_ns(costs_ns, (size_t)launchers * BURSTS));
    return 0;
}
