/* Reads one trace, audits it and studies it, holding it in memory only while that takes. */
#ifndef SYNCPROF_JOB_PIPELINE_H
#define SYNCPROF_JOB_PIPELINE_H

#include "analysis/job/survey.h"
#include "analysis/study/study.h"
#include "analysis/tables/totals.h"
#include "analysis/trace/load.h"
#include "analysis/trace/process.h"

typedef void study_taker(void *context, const struct process *process, struct study *study);

/* Set all but the last three, and use one for all the traces that are added up. */
struct pipeline {
    const struct selection *selection;
    struct map *warnings;
    struct totals *totals; /* gets each process's own */
    study_taker *take;
    void *context;
    struct job_survey *survey; /* or NULL, to leave collectives unmatched */
    bool is_silent;            /* `take` prints only messages, so progress may stay in sight */
    struct load_sums sums;
    uint32_t most_steps; /* of any one trace */
    struct intake *ahead;
};

/* Fills in a process afresh, but for its path and run. On failure, prints why and gives false. */
bool pipeline_run(struct pipeline *pipeline, struct process *process);
/* The same, while a spare core reads `next`, unless that is NULL or long. If this succeeds, `next`
 * must be run next. */
bool pipeline_run_before(struct pipeline *pipeline, struct process *process,
                         const struct process *next);
/* For when none of the traces had a call left. It warns if there were filters. */
void pipeline_warn_of_no_call(const struct pipeline *pipeline, const char *path);
/* Warns if --per named no range of any trace. */
void pipeline_warn_of_no_step(const struct pipeline *pipeline, const char *path);

#endif
