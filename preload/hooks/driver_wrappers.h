/* The functions that the program calls in place of the driver's. Any thread. */
#ifndef SYNCPROF_DRIVER_WRAPPERS_H
#define SYNCPROF_DRIVER_WRAPPERS_H

#include "preload/hooks/hook_table.h"

/* What to hand out for a lookup that found `real`: a wrapper that will call it, or else `real`. */
void *wrapper_for(const struct hook *hook, void *real);

#endif
