/* Three threads get the same stream handle in turn, and the second destroys it unused. Only the
 * driver orders them: a relaxed atomic means nothing to TSan. */
#include <cuda.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

#define THREADS 3

static CUcontext context;
static CUfunction kernel;
static atomic_int turn;

static void await_turn(int wanted)
{
    while (atomic_load_explicit(&turn, memory_order_relaxed) < wanted)
        sched_yield();
}

static void end_turn(void)
{
    atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed);
}

static void launch(CUstream stream)
{
    int64_t duration_ns = 1000;
    void *arguments[] = {&duration_ns};
    if (cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, arguments, NULL) != CUDA_SUCCESS)
        errx(1, "a launch failed");
}

static void *take_turn(void *handle)
{
    static atomic_int started;
    int place = started++;
    CUstream *stream = handle;
    /* A thread's first call and its end take locks, so both are kept apart from the turns. */
    cuCtxSetCurrent(context);
    launch(CU_STREAM_PER_THREAD);
    end_turn();
    await_turn(THREADS + place);
    cuStreamCreate(stream, CU_STREAM_NON_BLOCKING);
    if (place != 1)
        launch(*stream);
    cuStreamDestroy(*stream);
    end_turn();
    await_turn(2 * THREADS);
    return NULL;
}

int main(void)
{
    CUmodule module = NULL;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuModuleLoadData(&module, "");
    cuModuleGetFunction(&kernel, module, "work");

    pthread_t threads[THREADS];
    CUstream streams[THREADS];
    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&threads[i], NULL, take_turn, &streams[i]))
            errx(1, "cannot start a thread");
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    if (streams[0] != streams[1] || streams[1] != streams[2])
        errx(1, "the handle was not reused");
    return 0;
}
