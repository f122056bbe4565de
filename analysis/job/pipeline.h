/* Reads one trace, checks it and studies it, holding it in memory only for as long as that takes.
 */
#ifndef SYNCPROF_JOB_PIPELINE_H
#define SYNCPROF_JOB_PIPELINE_H

#include "analysis/study/study.h"
#include "analysis/tables/totals.h"
#include "analysis/trace/load.h"
#include "analysis/trace/process.h"

/* Set all but `sums`, and use one for all the traces that are added up. */
struct pipeline {
    const struct selection *selection;
    struct map *warnings;
    struct totals *totals; /* gets each process's own */
    void (*take)(void *context, const struct process *process, struct study *study);
    /* Unless NULL, gets each row of a known kind just after the loader has. */
    bool (*see_row)(void *context, const struct row *row, struct loader *loader,
                    struct problem *problem);
    void *context;
    struct load_sums sums;
};

/* Fills in a process that has only its path. If the trace cannot be read, prints why and gives
 * false. */
bool pipeline_run(struct pipeline *pipeline, struct process *process);

#endif
