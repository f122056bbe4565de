/* Prints the CPU time in nanoseconds that a clock read or a range takes its thread: the median over
 * bursts, on the fake driver. */
#include "preload/base/clock.h"
#include "preload/base/median.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#ifdef HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#define BURSTS 21
#define CALLS_PER_BURST 5000
/* Long enough for the writer to keep up: a dropped range would be cheaper. */
#define PAUSE_NS (20 * MS)

long library_seconds(void);

static long (*steady_clock_now)(void);

static void by_library(void)
{
    library_seconds();
}

static void by_clock_gettime(void)
{
    clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
}

static void by_gettimeofday(void)
{
    gettimeofday(&(struct timeval){0}, NULL);
}

static void by_chrono(void)
{
    steady_clock_now();
}

#ifdef HAVE_NVTX
static void push_and_pop(void)
{
    nvtxRangePushA("step");
    nvtxRangePop();
}
#endif

static int print_cost(void (*call)(void))
{
    int64_t costs_ns[BURSTS];
    cuInit(0);
    for (int burst = 0; burst < BURSTS; burst++) {
        int64_t began_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < CALLS_PER_BURST; i++)
            call();
        costs_ns[burst] = (read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) / CALLS_PER_BURST;
        sleep_ns(PAUSE_NS);
    }
    printf("%ld\n", (long)median_ns(costs_ns, BURSTS));
    return 0;
}

int main(int argc, char **argv)
{
    void *library = dlopen("libstdc++.so.6", RTLD_NOW);
    if (library)
        *(void **)&steady_clock_now = dlsym(library, "_ZNSt6chrono3_V212steady_clock3nowEv");
    const struct {
        const char *name;
        void (*call)(void);
    } ways[] = {
        {"library", by_library},           {"clock_gettime", by_clock_gettime},
        {"gettimeofday", by_gettimeofday}, {"chrono", steady_clock_now ? by_chrono : NULL},
#ifdef HAVE_NVTX
        {"range", push_and_pop},
#endif
    };
    for (size_t i = 0; argc == 2 && i < sizeof ways / sizeof *ways; i++) {
        if (ways[i].call && strcmp(argv[1], ways[i].name) == 0)
            return print_cost(ways[i].call);
    }
    return 77; /* this machine lacks what it needs */
}
