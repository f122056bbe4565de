/* Prints the CPU time in nanoseconds that a launch on the instant driver costs its thread, beyond
 * the driver calls and clock reads that were made for it: the median over every thread's bursts. */
#include "preload/base/clock.h"
#include "tests/fake/instant.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_THREADS 8
#define BURSTS 21
#define LAUNCHES_PER_BURST 2000
#define KERNELS 64
/* Long enough for the writer to keep up with every thread: a dropped call would be cheaper. */
#define PAUSE_NS (80 * MS)
/* Not counted: these bring the code and tables back into the cache after the pause. */
#define WARMING_LAUNCHES 200

static char kernels[KERNELS][64];
static long threads;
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
    void *stream = NULL; /* a lone thread uses the legacy stream, as PyTorch does */
    if (threads > 1)
        cuStreamCreate(&stream, 1);
    for (int burst = 0; burst < BURSTS; burst++) {
        pthread_barrier_wait(&barrier);
        burst_cost_ns(stream, WARMING_LAUNCHES);
        ((int64_t *)results)[burst] = burst_cost_ns(stream, LAUNCHES_PER_BURST);
        sleep_ns(PAUSE_NS);
    }
    return NULL;
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int argc, char **argv)
{
    threads = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (threads < 1 || threads > MOST_THREADS) {
        fprintf(stderr, "usage: %s driver|runtime THREADS\n", argv[0]);
        return 2;
    }
    through_runtime = strcmp(argv[1], "runtime") == 0;
    for (int i = 0; i < KERNELS; i++)
        snprintf(kernels[i], sizeof kernels[i], "_ZN3app18elementwise_kernelILi%dEEEvPfPKfi", i);
    void *context = NULL;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);

    pthread_t launchers[MOST_THREADS];
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    for (long i = 0; i < threads; i++)
        pthread_create(&launchers[i], NULL, launch_in_bursts, &costs_ns[i * BURSTS]);
    for (long i = 0; i < threads; i++)
        pthread_join(launchers[i], NULL);
    size_t count = (size_t)threads * BURSTS;
    qsort(costs_ns, count, sizeof *costs_ns, ascending);
    printf("%ld\n", (long)costs_ns[count / 2]);
    return 0;
}
