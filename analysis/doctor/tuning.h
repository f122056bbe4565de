/* The limits of doctor's checks, with their reasons. */
#ifndef SYNCPROF_DOCTOR_TUNING_H
#define SYNCPROF_DOCTOR_TUNING_H

#include "analysis/support/measure.h"

/* With no persistence daemon, cuInit wakes each GPU in turn, which takes seconds apiece. */
#define DEFAULT_TIMEOUT_S 60
#define LONGEST_TIMEOUT_S 3600
/* `run` only loads the driver's file, and its user is waiting. */
#define LOAD_TIMEOUT_S 10

/* Long beside an event's error of microseconds. The shortest of a few escapes a passing stall. */
#define SELF_TEST_KERNEL_NS (2 * MS)
#define SELF_TEST_LAUNCHES 3
#define SELF_TEST_TOLERANCE_NS (SELF_TEST_KERNEL_NS / 10)

/* A row has about 200 bytes, so a busy program fills this in seconds. */
#define LOW_DISK_BYTES (100 << 20)

/* Launchers and interpreters in a row. It ends a script that names itself as its interpreter. */
#define MAX_PROGRAM_DEPTH 16

#endif
