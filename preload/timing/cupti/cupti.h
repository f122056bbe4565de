/* The timer that takes GPU times from CUPTI's records. docs/cupti.md has the method. */
#ifndef SYNCPROF_CUPTI_H
#define SYNCPROF_CUPTI_H

#include "preload/timing/timer.h"

/* These are as timers_ask and timers_take_in. */
void cupti_ask_for_records(bool is_urgent);
void cupti_take_in_records(int64_t swept_ns);

#endif
