/* A shared cudart for instant_driver.c. Like the real one, it calls the driver by pointer. */
#include "tests/fake/instant.h"

#include <dlfcn.h>
#include <stddef.h>

static launch_function *launch;

__attribute__((constructor)) static void find_driver(void)
{
    *(void **)&launch = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
}

int cudaLaunchKernel(const void *kernel, void *stream)
{
    return launch(kernel, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL);
}
