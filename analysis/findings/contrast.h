/* What some steps had that others have not, for slow_step and creeping_step. */
#ifndef SYNCPROF_FINDINGS_CONTRAST_H
#define SYNCPROF_FINDINGS_CONTRAST_H

#include "analysis/study/study.h"

/* What a step's time goes to. The host's count only while the GPU is idle. */
enum expense {
    EXPENSE_OWN_CODE,  /* by the place of the call that follows */
    EXPENSE_GPU,       /* by kernel or copy */
    EXPENSE_CALLS,     /* that launch nothing or load code, by function */
    EXPENSE_LAUNCHING, /* with the dispatch before it, by place */
    EXPENSE_WAITING,   /* by place */
    EXPENSE_COUNT
};

/* The typical steps among `count`, or the one step if that is 1. */
struct step_run {
    const struct step *first;
    size_t count;
};

/* Each figure is of one step: the mean of the slower less that of the others. */
struct contrast {
    enum expense expense;    /* that rose most */
    int64_t rise_ns;         /* of all of it */
    const struct call *call; /* the longest of the place, kernel or function that did; or NULL */
    int64_t own_rise_ns;     /* of that one */
    /* Means of the slower steps, and of the others. */
    struct usage_pair {
        int64_t slower, other;
    } time_ns, count, launches, borrowed; /* the first two are of that one */
    int64_t downloaded_bytes;             /* in all of the slower */
};

/* Room for the sums. Zeroed, it is ready, and it serves any number of contrasts in one trace. */
struct contraster {
    struct expense_sum *sums;
    uint32_t *used;
    size_t used_count;
};

struct contrast contrast_steps(struct contraster *contraster, const struct study *study,
                               struct step_run slower, struct step_run others);
void contraster_release(struct contraster *contraster);

#endif
