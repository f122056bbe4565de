/* Where in the program a CUDA call is made: its stacks, operator and module. See
 * docs/internals/architecture.md. The program's threads, but never under a lock of ours. */
#ifndef SYNCPROF_CALL_CONTEXT_H
#define SYNCPROF_CALL_CONTEXT_H

#include <stdint.h>

struct call_request;

/* Sets the call's site and, under SYNCPROF_CONTEXT, its context. */
void call_locate(struct call_request *request, int64_t time_ns);

#endif
