/* The kernel that calibration runs: format/spin_kernel.ptx, which the build embeds. */
#ifndef SYNCPROF_SPIN_KERNEL_H
#define SYNCPROF_SPIN_KERNEL_H

#include "preload/gpu/driver.h"

/* Loads it into the current context for good, since unloading can wait for another thread's work.
 * NULL if that fails. Its one parameter is an int64_t of nanoseconds. */
CUfunction spin_kernel_load(void);

#endif
