/* A thread that has been cancelled makes calls in which the profiler speaks and waits. The fake
 * driver has no cancellation point, so it must get through them. */
#include <cuda.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

static void *use_cuda(void *survived)
{
    CUcontext context = NULL;
    pthread_cancel(pthread_self());
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuDevicePrimaryCtxReset(0);
    *(bool *)survived = true;
    pthread_testcancel();
    return NULL;
}

int main(void)
{
    bool survived = false;
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, use_cuda, &survived);
    pthread_join(thread, &result);
    puts(survived && result == PTHREAD_CANCELED ? "survived" : "cancelled inside a call");
    return 0;
}
