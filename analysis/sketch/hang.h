/* What a trace leaves unfinished, and its calls' own times therefore do not show. */
#ifndef SYNCPROF_SKETCH_HANG_H
#define SYNCPROF_SKETCH_HANG_H

#include "analysis/sketch/moment.h"
#include "analysis/timeline/extras.h"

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
    const struct extras *extras;
};

struct hang hang_find(const struct trace *trace, const struct extras *extras);
/* On the host. A range that was never closed lasts as long as the hang. */
struct stretch hang_range_stretch(const struct hang *hang, const struct range *range);
void hang_release(struct hang *hang);

#endif
