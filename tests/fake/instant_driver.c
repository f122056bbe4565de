/* A driver whose calls take next to no time and share no lock, so that a benchmark can see the
 * preload's own cost. It counts each thread's calls, and its clock reads, and can repeat them bare.
 */
#include "preload/base/clock.h"
#include "preload/hooks/forward.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

#define MOST_HANDLES 65536

/* Their prototypes are in cuda.h, whose macros would rename some. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static _Thread_local struct counts {
    long launches, records, capture_checks, context_checks, clock_reads;
} made;

static char context;
static int (*real_clock_gettime)(clockid_t, struct timespec *);

int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!real_clock_gettime)
        *(void **)&real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    made.clock_reads++;
    return real_clock_gettime(clock, time);
}

int cuLaunchKernel(void)
{
    made.launches++;
    return 0;
}

int cuEventRecord(int64_t *event)
{
    made.records++;
    *event = now_ns();
    return 0;
}

int cuStreamIsCapturing(word stream, int *status)
{
    (void)stream;
    made.capture_checks++;
    return *status = 0;
}

int cuCtxGetCurrent(void **current)
{
    made.context_checks++;
    *current = &context;
    return 0;
}

/* Repeats what this thread has called since the last time, by pointer as anyone outside must. */
void instant_driver_repeat(void)
{
    int (*volatile launch)(void) = cuLaunchKernel;
    int (*volatile record)(int64_t *) = cuEventRecord;
    int (*volatile check_capture)(word, int *) = cuStreamIsCapturing;
    int (*volatile check_context)(void **) = cuCtxGetCurrent;
    int (*volatile read_clock)(clockid_t, struct timespec *) = clock_gettime;
    struct counts wanted = made;
    for (long i = 0; i < wanted.launches; i++)
        launch();
    for (long i = 0; i < wanted.records; i++)
        record(&(int64_t){0});
    for (long i = 0; i < wanted.capture_checks; i++)
        check_capture(0, &(int){0});
    for (long i = 0; i < wanted.context_checks; i++)
        check_context(&(void *){NULL});
    for (long i = wanted.records; i < wanted.clock_reads; i++)
        read_clock(CLOCK_MONOTONIC, &(struct timespec){0});
    made = (struct counts){0};
}

int cuEventElapsedTime(float *ms, const int64_t *from, const int64_t *to)
{
    *ms = (float)((double)(*to - *from) / MS);
    return 0;
}

/* Each on a cache line of its own, or threads would slow one another here. */
static int make_handle(void **handle)
{
    static _Alignas(64) char handles[MOST_HANDLES][64];
    static atomic_int made_so_far;
    int index = made_so_far++;
    *handle = index < MOST_HANDLES ? handles[index] : NULL;
    return !*handle;
}

int cuEventCreate(void **event)
{
    return make_handle(event);
}

int cuStreamCreate(void **stream)
{
    return make_handle(stream);
}

int cuDevicePrimaryCtxRetain(void **retained)
{
    return cuCtxGetCurrent(retained);
}

int cuStreamGetCtx(word stream, void **owner)
{
    (void)stream;
    return cuCtxGetCurrent(owner);
}

int cuStreamGetFlags(word stream, unsigned *flags)
{
    (void)stream;
    *flags = 1; /* non-blocking */
    return 0;
}

int cuCtxGetDevice(int *device)
{
    return *device = 0;
}

/* A kernel's handle is its name. */
int cuFuncGetName(const char **name, const char *function)
{
    *name = function;
    return 0;
}

#define DOES_NOTHING(function)                                                                     \
    int function(void)                                                                             \
    {                                                                                              \
        return 0;                                                                                  \
    }

DOES_NOTHING(cuInit)
DOES_NOTHING(cuDriverGetVersion)
DOES_NOTHING(cuDeviceGetName)
DOES_NOTHING(cuCtxPushCurrent_v2)
DOES_NOTHING(cuCtxPopCurrent_v2)
DOES_NOTHING(cuThreadExchangeStreamCaptureMode)
DOES_NOTHING(cuEventQuery)
DOES_NOTHING(cuPointerGetAttributes)
DOES_NOTHING(cuArray3DGetDescriptor_v2)
DOES_NOTHING(cuModuleLoadData)
DOES_NOTHING(cuModuleGetFunction)
DOES_NOTHING(cuKernelGetName)
