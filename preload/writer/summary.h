/* The few lines on stderr at exit. Writer only. */
#ifndef SYNCPROF_SUMMARY_H
#define SYNCPROF_SUMMARY_H

#include "preload/timing/row.h"

void summary_add(const struct row *row);
/* For our time on what is not a call. */
void summary_add_self(int64_t self_ns);
int64_t summary_self_ns(void);
/* UNKNOWN_NS if some operation was timed with no calibration. */
int64_t summary_gpu_cost_ns(void);
void summary_print(void);

#endif
