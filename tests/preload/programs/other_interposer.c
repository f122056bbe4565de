/* Another tool in LD_PRELOAD, such as a GPU quota: it exports one driver function, hands that out
 * from its own dlsym too, and finds the real one through the driver's handle. */
#include "preload/hooks/forward.h"

#include <dlfcn.h>
#include <string.h>

#ifdef __aarch64__
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#else
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#endif

int allocations_seen;

static void *real_dlsym(void *handle, const char *name)
{
    return ((void *(*)(void *, const char *))dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC_VERSION))(
        handle, name);
}

static int count_allocation(WORD_PARAMETERS(WORD_COUNT))
{
    allocations_seen++;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    return forward((cuda_function *)real_dlsym(driver, "cuMemAlloc_v2"), WORD_ARRAY(WORD_COUNT));
}

cuda_function cuMemAlloc_v2 __attribute__((alias("count_allocation")));

/* A sanitizer calls this to find strcmp. */
void *dlsym(void *handle, const char *name)
{
    bool is_ours = name[0] == 'c' && name[1] == 'u' && strcmp(name, "cuMemAlloc_v2") == 0;
    return is_ours ? (void *)count_allocation : real_dlsym(handle, name);
}
