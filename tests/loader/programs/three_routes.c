/* Makes one call by each route to the driver, with allocations between them. Given an argument, it
 * then reads freed memory, for a sanitizer to find. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* Programs built before glibc 2.34 are bound to this version, and later ones to another. */
#include "tests/loader/programs/glibc_dlsym.h"
void *old_dlsym(void *handle, const char *name);
__asm__(".symver old_dlsym, dlsym@" FIRST_GLIBC_VERSION);

typedef CUresult allocate_function(CUdeviceptr *address, size_t bytes);

static void allocate_with(void *function, size_t bytes)
{
    CUdeviceptr address = 0;
    void *volatile host = malloc(bytes);
    printf("%d ", ((allocate_function *)function)(&address, bytes));
    free(host);
}

int main(int count, char **arguments)
{
    (void)arguments;
    CUcontext context = NULL;
    CUdeviceptr address = 0;
    void *resolved = NULL;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuMemAlloc(&address, 1) || cuGetProcAddress("cuMemAlloc", &resolved, 12000, 0, NULL))
        abort();
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    allocate_with(resolved, 2);
    allocate_with(dlsym(driver, "cuMemAlloc_v2"), 3);
    allocate_with(old_dlsym(driver, "cuMemAlloc_v2"), 4);
    puts("done");
    if (count == 1)
        return 0;
    char *volatile freed = calloc(1, 1);
    free(freed);
    return *freed; /* NOLINT(clang-analyzer-unix.Malloc): on purpose */
}
