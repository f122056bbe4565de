/* Reaches the driver through its exported symbols, with the real header's prototypes. It also calls
 * CUDA before main and from a destructor, as C++ programs do. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    if ((call) != CUDA_SUCCESS)                                                                    \
    abort()

static CUdeviceptr memory;

__attribute__((constructor)) static void before_main(void)
{
    CHECK(cuInit(0));
}

__attribute__((destructor)) static void after_main(void)
{
    CHECK(cuMemFree(memory));
}

int main(void)
{
    CUcontext context = NULL;
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, ""));
    CHECK(cuModuleGetFunction(&kernel, module, "_ZN3app5scaleEPfi"));
    CHECK(cuMemAlloc(&memory, 4096));

    int64_t duration_ns = 1000000;
    void *arguments[] = {&duration_ns};
    CHECK(cuLaunchKernel(kernel, 8, 4, 2, 128, 1, 1, 0, NULL, arguments, NULL));
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {.gridDimX = 1,
                             .gridDimY = 2,
                             .gridDimZ = 3,
                             .blockDimX = 4,
                             .blockDimY = 5,
                             .blockDimZ = 6,
                             .attrs = &overlap,
                             .numAttrs = 1};
    CHECK(cuLaunchKernelEx(&config, kernel, arguments, NULL));

    static char host[4096];
    CUDA_MEMCPY2D flat = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = host,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = memory,
                          .WidthInBytes = 16,
                          .Height = 3};
    CHECK(cuMemcpy2DAsync(&flat, NULL));
    CUDA_MEMCPY3D solid = {.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = (CUdeviceptr)host,
                           .WidthInBytes = 16,
                           .Height = 3,
                           .Depth = 5};
    CHECK(cuMemcpy3D(&solid));
    CUDA_MEMCPY3D_PEER peer = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                               .srcDevice = memory,
                               .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                               .dstDevice = memory,
                               .WidthInBytes = 8,
                               .Height = 2,
                               .Depth = 7};
    CHECK(cuMemcpy3DPeer(&peer));
    CHECK(cuMemsetD2D32(memory, 64, 0, 5, 3));
    CUarray array = NULL;
    CHECK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){10, 3, CU_AD_FORMAT_HALF, 4}));
    puts("done");
    return 7;
}
