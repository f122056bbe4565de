/* Turns the times of an operation's events into its time on the GPU. Writer only.
 * Each function takes the oldest operation of a lane, whose call has returned. */
#ifndef SYNCPROF_EXECUTION_H
#define SYNCPROF_EXECUTION_H

#include "preload/timing/events/calibration.h"
#include "preload/timing/lanes.h"

/* When its stream had finished everything before it; UNKNOWN_NS if that cannot be told. */
int64_t execution_ready_ns(const struct row *operation);

/* When it ended. Its events must have been read. */
int64_t execution_end_ns(const struct row *operation);

/* Fills gpu_start_ns, exec_ns and queue_ns, and tags what may distort them. `end_ns` is
 * execution_end_ns or, if a synchronize proves it, sooner. `bias` may be NULL. */
void execution_measure(struct row *operation, int64_t end_ns, const struct calibration *bias);

#endif
