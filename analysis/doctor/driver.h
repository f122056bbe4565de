/* Judges what a probe found of the driver. Each is skipped if the probe did not get so far. */
#ifndef SYNCPROF_DOCTOR_DRIVER_H
#define SYNCPROF_DOCTOR_DRIVER_H

#include "analysis/doctor/check.h"
#include "analysis/doctor/probe.h"

struct check check_driver(const struct probe *probe);
struct check check_hook_table(const struct probe *probe);
struct check check_init(const struct probe *probe);
struct check check_gpus(const struct probe *probe);

/* A failure in the probe's own words, with the remedy for its kind. */
struct check driver_failure(const struct probe *probe);

#endif
