/* The checks that run a child under the real preload. */
#ifndef SYNCPROF_DOCTOR_SELF_TEST_H
#define SYNCPROF_DOCTOR_SELF_TEST_H

#include "analysis/doctor/check.h"
#include "analysis/doctor/probe.h"

/* Takes the library out of this process's LD_PRELOAD, where the user may have put it. */
void leave_library_out(void);

struct check check_library(int timeout_s);

/* The failure of a probe that was to have the library, and has not. */
struct check library_failure(const struct probe *probe);

/* Profiles a few kernels, and reads their trace back. It drops the user's SYNCPROF_* settings.
 * `cupti` is the path of the CUPTI that is to time them, or NULL for events. */
struct check check_self_test(const char *cupti, int timeout_s);

#endif
