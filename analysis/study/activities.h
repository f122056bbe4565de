/* What the host was doing between CUDA calls: at each moment, the one thread's spell that the GPU's
 * next work waited for. See docs/reference/attribution.md. */
#ifndef SYNCPROF_STUDY_ACTIVITIES_H
#define SYNCPROF_STUDY_ACTIVITIES_H

#include "analysis/study/causes.h"
#include "analysis/support/spans.h"

/* It lies inside one gap's host code. The GPU may have been busy for any part of it. */
struct activity {
    int64_t from_ns, to_ns;
    const struct spell *spell; /* with its thread, and the GIL's holder */
    /* The user's line and the innermost Python frame, or NONE. A thread that has none of its own,
     * such as autograd's, has those of the thread that waits for it. */
    uint32_t place, python;
    enum cause cause;
    unsigned clues;
};

/* Zeroed, there are none, as in a trace with no `host` rows. */
struct activities {
    struct activity *list; /* in order, and none overlaps another */
    uint32_t count;
    struct spans gpu_waits; /* those of CAUSE_GPU_WAIT, which are not host code */
};

/* The first that ends after that moment; or NULL. */
const struct activity *activity_after(const struct activities *activities, int64_t time_ns);

/* Loops over those that have any time between the two moments. */
#define EACH_ACTIVITY(study, name, since_ns, until_ns)                                             \
    for (const struct activity *(name) = activity_after(&(study)->activities, since_ns);           \
         (name) && (name) < (study)->activities.list + (study)->activities.count &&                \
         (name)->from_ns < (until_ns);                                                             \
         (name)++)

struct study;

/* The GPU's idle time between two moments, as far as it is in `window`. */
int64_t gpu_idle_within(const struct study *study, const struct spans *window, int64_t from_ns,
                        int64_t to_ns);
/* If it is a framework's wait for the GPU, what the filters leave of it; otherwise 0. */
int64_t listed_wait_ns(const struct study *study, const struct activity *activity);

#endif
