/* Another preload that stands in front of the runtime, with no symbol version, as quotas do. */
#include "tests/fake/runtime.h"

#include <dlfcn.h>
#include <stdio.h>

int cudaDeviceSynchronize(void)
{
    puts("the quota was asked");
    fflush(stdout);
    void *cudart = dlopen("libruntime13.so", RTLD_LAZY | RTLD_NOLOAD);
    return ((int (*)(void))dlsym(cudart, "cudaDeviceSynchronize"))();
}
