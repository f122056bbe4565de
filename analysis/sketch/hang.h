/* What a trace leaves unfinished, and its calls' own times therefore do not show. */
#ifndef SYNCPROF_SKETCH_HANG_H
#define SYNCPROF_SKETCH_HANG_H

#include "analysis/sketch/moment.h"
#include "analysis/study/backlog.h"
#include "analysis/trace/process.h"

struct hang {
    /* Each call that never returned or has only a pending row, and each stream's oldest work that
     * never ended. */
    struct loose_end {
        const struct call *call;
        uint32_t source; /* as in a bar. Pending calls count on from the trace's */
        struct stretch stretch;
        bool on_gpu;
    } * ends;
    size_t count;
    int64_t until_ns;
};

struct hang hang_find(const struct study *study, const struct process *process);
void hang_release(struct hang *hang);

#endif
