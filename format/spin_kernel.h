/* The name of the kernel in spin_kernel.ptx. The preload passes over CUPTI's records of it. */
#ifndef SYNCPROF_FORMAT_SPIN_KERNEL_H
#define SYNCPROF_FORMAT_SPIN_KERNEL_H

#define SPIN_KERNEL_NAME "syncprof_calibrate"

#endif
