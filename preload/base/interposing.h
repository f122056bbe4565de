/* What every function needs that stands in for another library's. */
#ifndef SYNCPROF_INTERPOSING_H
#define SYNCPROF_INTERPOSING_H

#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))

/* While set, hooks on this thread only forward: the call is ours, the driver's own, or one that we
 * have already seen on its way through another interposer. */
extern _Thread_local bool inside_hook;

#endif
