/* When CUPTI is asked for its records, and how far they have come. Writer only. */
#ifndef SYNCPROF_CUPTI_DELIVERY_H
#define SYNCPROF_CUPTI_DELIVERY_H

#include "preload/gpu/contexts.h"

extern struct delivery {
    int64_t settled_ns;            /* calls that had returned by then have all their records */
    bool is_over;                  /* no more will come */
    const struct context *awaited; /* the timer sets this: the sweep waits for work there */
} delivery;

/* These are as timers_ask and timers_take_in. */
void delivery_ask(bool is_urgent);
void delivery_take_in(int64_t swept_ns);

#endif
