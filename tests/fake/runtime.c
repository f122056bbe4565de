#include "tests/fake/runtime.h"

#include "tests/fake/device.h"
#include "tests/fake/virtual_clock.h"

#define INVALID_CONFIGURATION 9
#define INVALID_DEVICE_FUNCTION 98

cuda_function cuGetProcAddress_v2;
int cuCtxSetCurrent(void *context);

static word function;

static int call(const char *name, bool per_thread, const word words[WORD_COUNT])
{
    cuda_function *code = NULL;
    forward(cuGetProcAddress_v2,
            (word[WORD_COUNT]){(word)name, (word)&code, 13000, per_thread ? 2 : 1});
    return code ? forward(code, words) : NOT_FOUND;
}

#define CALL(name, per_thread, ...) call(name, per_thread, (word[WORD_COUNT]){__VA_ARGS__})

static void begin_call(void)
{
    if (virtual_clock_advance_to)
        virtual_clock_advance_to(now_ns() + RUNTIME_CALL_NS);
    if (function)
        return;
    void *context = NULL;
    word module = 0;
    CALL("cuInit", false, 0);
    CALL("cuDevicePrimaryCtxRetain", false, (word)&context, 0);
    cuCtxSetCurrent(context);
    CALL("cuModuleLoadData", false, (word)&module);
    CALL("cuModuleGetFunction", false, (word)&function, module, (word)RUNTIME_NAME);
}

const void *register_kernel(void)
{
    return &function;
}

static int launch(bool per_thread, const void *kernel, struct dim3 grid, struct dim3 block,
                  void **arguments, void *stream)
{
    begin_call();
    if (kernel != &function)
        return INVALID_DEVICE_FUNCTION;
    int result = CALL("cuLaunchKernel", per_thread, function, grid.x, grid.y, grid.z, block.x,
                      block.y, block.z, 0, (word)stream, (word)arguments);
    return result == INVALID_VALUE ? INVALID_CONFIGURATION : result;
}

int cudaLaunchKernel(const void *kernel, struct dim3 grid, struct dim3 block, void **arguments,
                     size_t shared_bytes, void *stream)
{
    (void)shared_bytes;
    return launch(false, kernel, grid, block, arguments, stream);
}

int __cudaLaunchKernel_ptsz(const void *kernel, struct dim3 grid, struct dim3 block,
                            void **arguments, size_t shared_bytes, void *stream)
{
    (void)shared_bytes;
    return launch(true, kernel, grid, block, arguments, stream);
}

int cudaMemcpy(void *to, const void *from, size_t bytes)
{
    begin_call();
    if (!to)
        return INVALID_VALUE;
    return bytes ? CALL("cuMemcpy", false, (word)to, (word)from, bytes) : 0;
}

/* One driver call for each layer. */
int cudaMemset3DAsync(struct pitched_pointer target, int value, struct extent extent, void *stream)
{
    begin_call();
    int result = 0;
    for (size_t layer = 0; layer < extent.depth && !result; layer++)
        result = CALL("cuMemsetD8Async", false, target.address, (word)value,
                      extent.width * extent.height, (word)stream);
    return result;
}

int cudaDeviceSynchronize(void)
{
    begin_call();
    return CALL("cuCtxSynchronize", false, 0);
}

int cudaStreamQuery(void *stream)
{
    begin_call();
    return CALL("cuStreamQuery", false, (word)stream);
}
