/* Calls the runtime through the loader, as compiled code does; Python's ctypes would use dlsym. */
#include "tests/fake/runtime.h"

#include <stdint.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
/* A tail call would make the caller seem to be ctypes. */
#define RETURN(call)                                                                               \
    volatile int result = call;                                                                    \
    return result

int launch(int64_t duration_ns, unsigned threads)
{
    void *arguments[] = {&duration_ns};
    RETURN(cudaLaunchKernel(register_kernel(), (struct dim3){2, 3, 4}, (struct dim3){threads, 6, 7},
                            arguments, 0, NULL));
}

int launch_per_thread(int64_t duration_ns)
{
    void *arguments[] = {&duration_ns};
    RETURN(__cudaLaunchKernel_ptsz(register_kernel(), (struct dim3){1, 1, 1},
                                   (struct dim3){1, 1, 1}, arguments, 0, NULL));
}

int copy(void *to, const void *from, size_t bytes)
{
    RETURN(cudaMemcpy(to, from, bytes));
}

int fill(size_t address, size_t width, size_t height, size_t depth, void *stream)
{
    RETURN(cudaMemset3DAsync((struct pitched_pointer){address, width, width, height}, 0,
                             (struct extent){width, height, depth}, stream));
}

int synchronize(void)
{
    RETURN(cudaDeviceSynchronize());
}

int query(void)
{
    RETURN(cudaStreamQuery(NULL));
}
