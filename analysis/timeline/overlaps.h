/* Under the bare preload, a parent and its children each have a job of their own, and so pass for
 * repeats. What tells them from repeats is that they were alive at once, on one host. */
#ifndef SYNCPROF_TIMELINE_OVERLAPS_H
#define SYNCPROF_TIMELINE_OVERLAPS_H

#include "analysis/trace/process.h"

/* Gives each process's run once such runs are joined, and updates their number. Runs with ranks
 * stay as they are. The caller frees it. */
int64_t *overlaps_join(const struct process *processes, size_t count, size_t *runs);

#endif
