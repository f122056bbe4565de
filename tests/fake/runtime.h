/* The few functions of the fake cudart. The real one needs private parts of the real driver. */
#ifndef FAKE_RUNTIME_H
#define FAKE_RUNTIME_H

#include <stddef.h>

#define RUNTIME_CALL_NS 700

struct dim3 {
    unsigned x, y, z;
};
struct pitched_pointer {
    size_t address, pitch, width, height;
};
struct extent {
    size_t width, height, depth;
};

/* A kernel belongs to the copy of the runtime that it was registered with. */
const void *register_kernel(void);

int cudaLaunchKernel(const void *kernel, struct dim3 grid, struct dim3 block, void **arguments,
                     size_t shared_bytes, void *stream);
int __cudaLaunchKernel_ptsz(const void *kernel, struct dim3 grid, struct dim3 block,
                            void **arguments, size_t shared_bytes, void *stream);
int cudaMemcpy(void *to, const void *from, size_t bytes);
int cudaMemset3DAsync(struct pitched_pointer target, int value, struct extent extent, void *stream);
int cudaDeviceSynchronize(void);
int cudaStreamQuery(void *stream);

#endif
