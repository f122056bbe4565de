/* cuGetProcAddress: the route by which cudart and most libraries reach the driver. Any thread. */
#ifndef SYNCPROF_RESOLVER_H
#define SYNCPROF_RESOLVER_H

#include "preload/hooks/forward.h"

/* Calls the real resolver, and swaps a function that we hook for its wrapper. */
int resolve_and_wrap(cuda_function *resolver, const word *arguments);

#endif
