/* Turns the times of an operation's events into its time on the GPU. Writer only.
 * Each function takes the oldest operation of a lane, whose call has returned. */
#ifndef SYNCPROF_EXECUTION_H
#define SYNCPROF_EXECUTION_H

#include "preload/timing/events/calibration.h"
#include "preload/timing/lanes.h"

/* These two are as in timer.h. */
int64_t execution_ready_ns(const struct row *operation);
void execution_measure(struct row *operation, int64_t end_ns);

/* When it ended. Its events must have been read. */
int64_t execution_end_ns(const struct row *operation);

#endif
