/* NVTX talks to one tool, the one that NVTX_INJECTION64_PATH names. */
#ifndef SYNCPROF_INJECTION_H
#define SYNCPROF_INJECTION_H

#include <stdbool.h>

#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"

/* Names us there, unless another tool is. Only while the library loads. */
void injection_offer(void);

/* True if it names another tool. Any thread. */
bool injection_is_taken(void);

#endif
