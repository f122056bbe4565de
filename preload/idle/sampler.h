/* The thread that sees what the program's threads do while none makes a CUDA call. It sends no
 * signal, takes no lock, and reads their memory only through the kernel. See
 * docs/internals/architecture.md. */
#ifndef SYNCPROF_SAMPLER_H
#define SYNCPROF_SAMPLER_H

#include <stdbool.h>
#include <stdint.h>

/* The writer. Once it is stopped, which may be repeated, every spell has been posted. */
void sampler_start(void);
void sampler_stop(void);

/* Any thread. */
bool sampler_is_running(void);
/* For a time at which a pause ended. */
bool sampler_has_posted_until(int64_t time_ns);
int64_t sampler_cpu_ns(void);

#endif
