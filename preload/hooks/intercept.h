/* Where every driver wrapper leads: one call is described, bracketed, made and buffered. */
#ifndef SYNCPROF_INTERCEPT_H
#define SYNCPROF_INTERCEPT_H

#include "preload/hooks/hook.h"

/* Returns what `real` returned, with errno as it left it. Any thread. */
int intercept(const struct hook *hook, cuda_function *real, const word *arguments);

#endif
