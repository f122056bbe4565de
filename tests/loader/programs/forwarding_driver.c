/* A driver like WSL2's: libcuda.so.1 looks its own functions up in a second library, and in itself.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static void *find(const char *library, const char *name)
{
    return dlsym(dlopen(library, RTLD_NOW), name);
}

#define INNER(name) find("libinner_driver.so", name)

int cuInit(unsigned flags)
{
    return ((int (*)(unsigned))INNER("cuInit"))(flags);
}

int cuStreamSynchronize(void *stream)
{
    return ((int (*)(void *))INNER("cuStreamSynchronize"))(stream);
}

int cuCtxSynchronize(void)
{
    return ((int (*)(void *))find("libcuda.so.1", "cuStreamSynchronize"))(NULL);
}

/* Private to NVIDIA's libraries, and cudart cannot start without it. */
int cuGetExportTable(const void **table, const void *id)
{
    *table = id;
    return 0;
}

int cuGetProcAddress_v2(const char *name, void **code, int version, uint64_t flags, void *status)
{
    if (strcmp(name, "cuGetExportTable") == 0) {
        *code = (void *)cuGetExportTable;
        return 0;
    }
    return ((int (*)(const char *, void **, int, uint64_t, void *))INNER("cuGetProcAddress_v2"))(
        name, code, version, flags, status);
}
