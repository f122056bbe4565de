/* Reads an operation's events. Writer only. */
#ifndef SYNCPROF_EVENT_TIMES_H
#define SYNCPROF_EVENT_TIMES_H

#include "preload/timing/events/gpu_clock.h"
#include "preload/timing/row.h"

/* Fills the row's start_event_ns and end_event_ns, as far as the GPU has got. Never waits for the
 * program's work. */
enum event_reading event_times_read(struct row *operation, int64_t now);

#endif
