/* Which steps of one trace a diff compares. The last is not among them, since the calls that follow
 * a loop, such as a final wait and frees, are often given to it. Nor are those whose
 * queued work lost its rows when the trace was cut short. */
#ifndef SYNCPROF_DIFF_TYPICAL_H
#define SYNCPROF_DIFF_TYPICAL_H

#include "analysis/study/gaps.h"

struct typical {
    int64_t count, with_slow;
    struct pace pace;         /* of the steps that have all their rows */
    struct spans time, calls; /* the second: when the host made their calls */
    struct spans gpu_busy;    /* in that time */
};

struct typical typical_of(const struct study *study);
void typical_release(struct typical *typical);

static inline bool has_its_rows(const struct study *study, const struct step *step)
{
    return step->host_end_ns <= study->whole_until_ns;
}

/* NULL if the trace can be compared by step; otherwise words to follow its name. */
const char *why_no_steps(const struct study *study, const struct typical *typical);

/* The typical or slow step that the host was in then; or NULL. */
const struct step *compared_step(const struct study *study, int64_t time_ns);

static inline const struct step *step_of_call(const struct study *study, const struct call *call)
{
    return is_one_time(call) ? NULL : compared_step(study, call->start_ns);
}

static inline int64_t typical_host_ns(const struct study *study, const struct typical *typical,
                                      const struct gap *gap)
{
    return is_real_setup(gap->call) && gap_is_startup(study, gap)
               ? 0
               : host_code_within(study, &typical->calls, gap->from_ns,
                                  gap->from_ns + gap->host_ns);
}

#endif
