/* Moments in nanoseconds since 1970, as text in UTC. UNMEASURED becomes "". */
#ifndef SYNCPROF_SUPPORT_UTC_H
#define SYNCPROF_SUPPORT_UTC_H

#include "analysis/support/units.h"

struct figure utc_time(int64_t unix_ns);  /* 03:10:00 */
struct figure utc_date(int64_t unix_ns);  /* 2026-01-31 */
struct figure utc_stamp(int64_t unix_ns); /* 2026-01-31T03:10:00.123456Z */

#endif
