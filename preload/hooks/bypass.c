#include "preload/hooks/bypass.h"

#include "preload/base/loader.h"
#include "preload/base/message.h"

#include <cuda.h>
#include <string.h>

static bool is_driver(const struct loaded_module *module, void *unused)
{
    (void)unused;
    return strncmp(basename(module->path), "libcuda.so", strlen("libcuda.so")) == 0;
}

/* Many programs load the driver and never start it. Asking for the context does not start it. */
void bypass_check(void)
{
    void *library = loader_find_module(is_driver, NULL) ? loader_hold(DRIVER_LIBRARY) : NULL;
    CUresult (*get_context)(CUcontext *) =
        library ? (CUresult(*)(CUcontext *))loader_find(library, "cuCtxGetCurrent", NULL) : NULL;
    CUcontext context = NULL;
    CUresult result = get_context ? get_context(&context) : CUDA_ERROR_NOT_INITIALIZED;
    if ((result == CUDA_SUCCESS && context) || result == CUDA_ERROR_DEINITIALIZED)
        message("the program used CUDA, but no call was seen, so there is no trace: its libraries "
                "go past LD_PRELOAD, as when they are opened with RTLD_DEEPBIND");
}
