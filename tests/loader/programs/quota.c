/* Another preload that stands in front of the runtime, with no symbol version, as quotas do. */
#include "tests/fake/runtime.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int cudaDeviceSynchronize(void)
{
    puts("the quota was asked");
    fflush(stdout);
    void *cudart = dlopen("libruntime13.so", RTLD_LAZY | RTLD_NOLOAD);
    /* Asking by version leads back to syncprof. */
    void *next = getenv("QUOTA_ASKS_BY_VERSION")
                     ? dlvsym(RTLD_DEFAULT, "cudaDeviceSynchronize", "libcudart.so.13")
                     : dlsym(cudart, "cudaDeviceSynchronize");
    volatile int result = ((int (*)(void))next)();
    return result;
}
