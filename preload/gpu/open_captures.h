/* The captures that we saw begin, and not end. Any thread. */
#ifndef SYNCPROF_OPEN_CAPTURES_H
#define SYNCPROF_OPEN_CAPTURES_H

#include "preload/base/settings.h"

#include <stdatomic.h>

/* Only a hint. It saves asking about a call that gets no event, and is never grounds for one. */
extern atomic_int open_captures;

/* Their nodes may be timed later, so their calls matter outside the window too. */
static inline bool captures_are_watched(void)
{
    return settings.cupti && open_captures;
}

#endif
