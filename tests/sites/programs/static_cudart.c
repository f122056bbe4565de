/* As much of a static cudart as the test programs need. Every launch becomes one of a fake kernel.
 */
#include <cuda.h>
#include <stdint.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

/* As in the real one, several frames with meaningless names lie between the API and the driver. */
__attribute__((noinline)) static int libcudart_static_0a1b(int launches)
{
    static CUcontext context;
    static CUmodule module;
    static CUfunction kernel;
    int64_t duration_ns = 1000;
    if (!context &&
        (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
         cuModuleLoadData(&module, "") || cuModuleGetFunction(&kernel, module, "_Z5plainPi")))
        return 1;
    if (launches)
        return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&duration_ns}, NULL) !=
               0;
    return cuCtxSynchronize() != 0;
}

#define ENTRY(name, launches)                                                                      \
    int name(void)                                                                                 \
    {                                                                                              \
        return -libcudart_static_0a1b(launches);                                                   \
    }
ENTRY(cudaDeviceSynchronize, 0)
ENTRY(cudaLaunchKernel, 1)
ENTRY(__cudaLaunchKernel, 1)

#define DOES_NOTHING(name)                                                                         \
    long name(void)                                                                                \
    {                                                                                              \
        return 0;                                                                                  \
    }
DOES_NOTHING(__cudaGetKernel)
DOES_NOTHING(__cudaInitModule)
DOES_NOTHING(__cudaPopCallConfiguration)
DOES_NOTHING(__cudaPushCallConfiguration)
DOES_NOTHING(__cudaRegisterFatBinary)
DOES_NOTHING(__cudaRegisterFatBinaryEnd)
DOES_NOTHING(__cudaRegisterFunction)
DOES_NOTHING(__cudaUnregisterFatBinary)
