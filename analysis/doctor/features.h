/* Whether the kernel allows what contexts and idle time need. */
#ifndef SYNCPROF_DOCTOR_FEATURES_H
#define SYNCPROF_DOCTOR_FEATURES_H

#include "analysis/doctor/check.h"

/* `program` is the path of the one to be profiled, or NULL. */
struct check check_context(const char *program);
struct check check_idle(void);

#endif
