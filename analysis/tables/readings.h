/* What a timer read, against what the work inside it took. Stopwatches and ranges share this. */
#ifndef SYNCPROF_TABLES_READINGS_H
#define SYNCPROF_TABLES_READINGS_H

#include "analysis/study/study.h"

/* One interval on the host's clock. */
struct interval {
    int64_t start_ns, stop_ns;
    int64_t earlier_end_ns;           /* of the work issued before it */
    int64_t own_start_ns, own_end_ns; /* of the work issued in it; both 0 if there was none */
};

/* Sums. own_ns is read_ns - earlier_ns - startup_ns + running_ns, but never negative. */
struct readings {
    int64_t count, read_ns;
    int64_t earlier_ns; /* of the reading, spent on work from before the start */
    int64_t startup_ns;
    int64_t running_ns; /* how much longer its own work took than the timer waited for */
    int64_t own_ns;     /* what it should have read */
    int64_t error_ns;   /* how far each reading was off, either way, start-up aside */
};

struct readings reading_of(const struct study *study, const struct interval *interval);
void readings_add(struct readings *sum, const struct readings *readings);

static inline bool is_spoiled(const struct readings *readings)
{
    return reaches(readings->startup_ns, SPOILED_PERCENT, readings->read_ns);
}

#endif
