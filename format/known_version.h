/* The newest CUDA whose headers driver_hooks.def has been checked against, as cuDriverGetVersion
 * counts. `syncprof doctor` reads it too, and the tests fetch that release's headers. */
#ifndef SYNCPROF_FORMAT_KNOWN_VERSION_H
#define SYNCPROF_FORMAT_KNOWN_VERSION_H

#define KNOWN_CUDA_VERSION 13050

#define CUDA_MAJOR(version) ((version) / 1000)
#define CUDA_MINOR(version) ((version) % 1000 / 10)

#endif
