/* Where a long job's step became slower all at once, by more than its bursts differ by chance. */
#ifndef SYNCPROF_FINDINGS_PACE_CHANGES_H
#define SYNCPROF_FINDINGS_PACE_CHANGES_H

#include "analysis/findings/contrast.h"

/* The first step at another pace is one of these, or between them. */
struct turning {
    const struct step *earliest, *latest;
};

struct pace_change {
    int64_t before_ns, after_ns; /* a step */
    /* The nearer steps on each side, for a contrast. */
    struct step_run before, after;
    struct step_run slow;           /* those that are surely at the new pace */
    struct turning onset, recovery; /* the second, if it has ended */
    size_t slow_bursts;
    bool has_ended;
    bool is_last; /* no later change follows */
};

/* In order of time. The caller frees them. */
struct pace_change *pace_changes_of(const struct study *study, size_t *count);

#endif
