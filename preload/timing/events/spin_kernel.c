#include "preload/timing/events/spin_kernel.h"

#include "format/spin_kernel.h"

#include <stddef.h>

/* Machine code for the GPUs that the build's nvcc knew; empty if there was no nvcc. */
_Alignas(8) static const unsigned char machine_code[] = {
#include "spin_kernel.fatbin.inc"
    0};

/* Suits every GPU, but the driver takes over 100 ms to compile it the first time on a machine. */
static const unsigned char ptx[] = {
#include "spin_kernel.ptx.inc"
    0};

static CUfunction load(const void *image)
{
    CUmodule module = NULL;
    CUfunction function = NULL;
    bool loaded = driver.module_load(&module, image) == CUDA_SUCCESS &&
                  driver.module_get_function(&function, module, SPIN_KERNEL_NAME) == CUDA_SUCCESS;
    return loaded ? function : NULL;
}

CUfunction spin_kernel_load(void)
{
    CUfunction function = sizeof machine_code > 1 ? load(machine_code) : NULL;
    return function ? function : load(ptx);
}
