/* A diff's numbers as people read them. */
#ifndef SYNCPROF_DIFF_NUMBERS_H
#define SYNCPROF_DIFF_NUMBERS_H

#include "analysis/diff/change.h"
#include "analysis/support/units.h"

/* 12.3 us, 12,345, 0.25 or 12.1 KiB; of its size, whatever its sign. */
struct figure number_in(enum unit unit, double value);
/* +12.3%, or "from 0". */
struct figure number_change(double share);
/* -1.0% to +2.5%; "" if there is none. */
struct figure number_interval(const struct estimate *estimate);
/* 0.012 or <0.001; "" if there is none. */
struct figure number_p(double p);

#endif
