/* Which CUPTI `--timing cupti` would load. */
#ifndef SYNCPROF_DOCTOR_CUPTI_H
#define SYNCPROF_DOCTOR_CUPTI_H

#include "analysis/doctor/check.h"

/* `program` is a path, or NULL. `driver_version` is 0 if it is not known. If the environment asks
 * for CUPTI and the check passes, `wanted` is set to its path, for the caller to free. */
struct check check_cupti(const char *program, int driver_version, int timeout_s, char **wanted);

#endif
