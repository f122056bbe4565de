/* When each range's work ran on the GPU, with that of the ranges inside it. */
#ifndef SYNCPROF_STUDY_RANGE_WORK_H
#define SYNCPROF_STUDY_RANGE_WORK_H

#include "analysis/study/study.h"

/* All zeros if it has none that was timed. */
struct range_work {
    int64_t start_ns, end_ns;
    int64_t busy_ns; /* overlap counts once */
    bool is_timed, is_guess;
};

/* One for each range, of the calls that have all these marks. The caller frees it. */
struct range_work *range_work_of(const struct study *study, unsigned marks);

/* Adds a stretch to a call's ranges. For `busy_ns`, they must come in the order of their starts. */
void range_work_add(struct range_work *works, const struct trace *trace, const struct call *call,
                    int64_t from_ns, int64_t to_ns);

#endif
