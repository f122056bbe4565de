/* Launches many kernels on the instant driver, twice over, and prints how often its thread
 * allocated memory or took a lock each time. */
#include "tests/fake/instant.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* Enough for some to share a bucket in any table. */
#define KERNELS 2000

static _Thread_local int slow_calls;

#define COUNTED(type, function, parameters, arguments)                                             \
    type function parameters                                                                       \
    {                                                                                              \
        /* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */                            \
        static type(*_Atomic next) parameters;                                                     \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #function);                                                    \
        slow_calls++;                                                                              \
        return next arguments;                                                                     \
    }

COUNTED(void *, malloc, (size_t size), (size))
COUNTED(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
COUNTED(int, pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex))

/* An older dlsym calls calloc itself. */
void *__libc_calloc(size_t count, size_t size);

void *calloc(size_t count, size_t size)
{
    slow_calls++;
    return __libc_calloc(count, size);
}

int main(void)
{
    static char kernels[KERNELS][24];
    for (int i = 0; i < KERNELS; i++)
        snprintf(kernels[i], sizeof kernels[i], "kernel_%d", i);
    void *context = NULL;
    void *stream = NULL;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuStreamCreate(&stream, 1);
    for (int round = 0; round < 2; round++) {
        slow_calls = 0;
        for (int i = 0; i < 3 * KERNELS; i++)
            cudaLaunchKernel(kernels[i % KERNELS], i % 3 ? NULL : stream);
        printf("%d\n", slow_calls);
    }
    return 0;
}
