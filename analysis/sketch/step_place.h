/* Where a step is on a timeline, and which step to show as the typical one. */
#ifndef SYNCPROF_SKETCH_STEP_PLACE_H
#define SYNCPROF_SKETCH_STEP_PLACE_H

#include "analysis/sketch/stretch.h"
#include "analysis/study/study.h"

/* Zeroed, there is none. */
struct step_place {
    int64_t index;
    bool is_typical;
    struct stretch calls, time;    /* they differ by as much as the host is ahead */
    uint32_t first_call, end_call; /* of those that were made meanwhile */
    int64_t tid;                   /* UNMEASURED unless threads take steps side by side */
};

/* Zeroed if `step` is NULL. */
struct step_place step_place_of(const struct study *study, const struct step *step);

/* These choose among the steps that the filters leave, and give NULL if none will do. */

/* The typical one that is nearest the median; of equals, that nearest the middle. If none is
 * typical, any. */
const struct step *typical_step(const struct study *study);
/* The one that has that time. */
const struct step *step_over(const struct study *study, struct stretch time);

#endif
