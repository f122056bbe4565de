/* NVTX talks to one tool, the one that NVTX_INJECTION64_PATH names. */
#ifndef SYNCPROF_INJECTION_H
#define SYNCPROF_INJECTION_H

/* Names us there, unless another tool is. Only while the library loads. */
void injection_offer(void);

#endif
