/* What a program needs of instant_driver.c and instant_runtime.c. */
#ifndef FAKE_INSTANT_H
#define FAKE_INSTANT_H

typedef int launch_function(const void *kernel, unsigned, unsigned, unsigned, unsigned, unsigned,
                            unsigned, unsigned, void *stream, void **, void **);

launch_function cuLaunchKernel;
int cudaLaunchKernel(const void *kernel, void *stream);
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuStreamCreate(void **stream, unsigned flags);
void instant_driver_repeat(void);

#endif
