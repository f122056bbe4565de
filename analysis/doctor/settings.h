/* The check of the variables that decide what is recorded. */
#ifndef SYNCPROF_DOCTOR_SETTINGS_H
#define SYNCPROF_DOCTOR_SETTINGS_H

#include "analysis/doctor/check.h"

struct check check_settings(void);

#endif
