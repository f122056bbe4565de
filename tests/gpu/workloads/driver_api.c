/* Launches, copies and memsets through the driver's exported symbols, with no runtime. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check((call), #call)

enum {
    WIDTH = 128,
    HEIGHT = 32,
    COUNT = WIDTH * HEIGHT,
};

static const size_t ROW_BYTES = WIDTH * sizeof(unsigned);
static const size_t BYTES = COUNT * sizeof(unsigned);

/* data[i] = 3 * data[i] + i */
static const char PTX[] = ".version 7.0\n"
                          ".target sm_52\n"
                          ".address_size 64\n"
                          ".visible .entry stir(.param .u64 data) {\n"
                          "  .reg .u32 %block, %width, %index, %value;\n"
                          "  .reg .u64 %cell;\n"
                          "  ld.param.u64 %cell, [data];\n"
                          "  mov.u32 %block, %ctaid.x;\n"
                          "  mov.u32 %width, %ntid.x;\n"
                          "  mov.u32 %index, %tid.x;\n"
                          "  mad.lo.u32 %index, %block, %width, %index;\n"
                          "  mad.wide.u32 %cell, %index, 4, %cell;\n"
                          "  ld.u32 %value, [%cell];\n"
                          "  mad.lo.u32 %value, %value, 3, %index;\n"
                          "  st.u32 [%cell], %value;\n"
                          "  ret;\n"
                          "}\n";

static void check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s: error %d\n", call, (int)result);
        exit(EXIT_FAILURE);
    }
}

static void print_checksum(const char *label, CUdeviceptr data)
{
    static unsigned host[COUNT];
    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyDtoH(host, data, BYTES));
    unsigned sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum = sum * 31 + host[i];
    printf("%s %08x\n", label, sum);
}

static void launches(CUdeviceptr data, CUstream stream)
{
    CUmodule module;
    CUfunction function;
    void *arguments[] = {&data};
    CHECK(cuModuleLoadData(&module, PTX));
    CHECK(cuModuleGetFunction(&function, module, "stir"));
    for (int i = 0; i < 10; i++)
        CHECK(cuLaunchKernel(function, HEIGHT, 1, 1, WIDTH, 1, 1, 0, NULL, arguments, NULL));
    CHECK(cuLaunchCooperativeKernel(function, 4, 1, 1, WIDTH, 1, 1, 0, stream, arguments));
    const CUlaunchConfig config = {HEIGHT, 1, 1, WIDTH, 1, 1, .hStream = stream};
    CHECK(cuLaunchKernelEx(&config, function, arguments, NULL));

    /* A launch also takes a CUkernel, which belongs to no context. */
    CUlibrary library;
    CUkernel kernel;
    CHECK(cuLibraryLoadData(&library, PTX, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "stir"));
    CHECK(cuLaunchKernelEx(&config, (CUfunction)kernel, arguments, NULL));

    print_checksum("launches", data);
    CHECK(cuLibraryUnload(library));
    CHECK(cuModuleUnload(module));
}

static void copies(CUdeviceptr data, CUstream stream)
{
    void *pinned;
    CUdeviceptr spare;
    CHECK(cuMemAllocHost(&pinned, BYTES));
    CHECK(cuMemAlloc(&spare, BYTES));
    CHECK(cuMemcpyDtoD(spare, data, BYTES));
    CHECK(cuMemcpyDtoHAsync(pinned, spare, BYTES, stream));
    CHECK(cuMemcpyHtoDAsync(data + ROW_BYTES, pinned, 3 * ROW_BYTES, stream));
    CHECK(cuMemcpyDtoDAsync(spare, data, 5 * ROW_BYTES, stream));
    CHECK(cuMemcpyHtoD(data, PTX, sizeof(PTX)));

    /* These name no direction: it follows from the addresses. */
    CHECK(cuMemcpy((CUdeviceptr)pinned, spare, 6 * ROW_BYTES));
    CHECK(cuMemcpyAsync(data + 8 * ROW_BYTES, (CUdeviceptr)pinned, 7 * ROW_BYTES, stream));

    const CUDA_MEMCPY2D rectangle = {
        .srcMemoryType = CU_MEMORYTYPE_HOST,
        .srcHost = pinned,
        .srcPitch = ROW_BYTES,
        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
        .dstDevice = data + 16 * ROW_BYTES,
        .dstPitch = ROW_BYTES,
        .WidthInBytes = 100,
        .Height = 9,
    };
    CHECK(cuMemcpy2D(&rectangle));

    print_checksum("copies", data);
    CHECK(cuMemFree(spare));
    CHECK(cuMemFreeHost(pinned));
}

static void memsets(CUdeviceptr data, CUstream stream)
{
    CHECK(cuMemsetD8(data, 1, 1000));
    CHECK(cuMemsetD16(data, 2, 300));
    CHECK(cuMemsetD32Async(data, 3, 100, stream));
    CHECK(cuMemsetD2D8(data, ROW_BYTES, 4, 50, 7));
    CHECK(cuMemsetD2D32Async(data, ROW_BYTES, 5, 6, 3, stream));
    print_checksum("memsets", data);
}

int main(void)
{
    CUdevice device;
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
#if CUDA_VERSION >= 13000
    CHECK(cuCtxCreate(&context, NULL, 0, device));
#else
    CHECK(cuCtxCreate(&context, 0, device));
#endif

    /* A blocking stream: work on it and on the legacy stream runs in the order of the calls. */
    CUstream stream;
    CUdeviceptr data;
    CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    CHECK(cuMemAlloc(&data, BYTES));
    CHECK(cuMemsetD32(data, 1, COUNT));

    launches(data, stream);
    copies(data, stream);
    memsets(data, stream);

    CHECK(cuMemFree(data));
    CHECK(cuStreamDestroy(stream));
    CHECK(cuCtxDestroy(context));
    return 0;
}
