/* Checks that the traces of a run are all there, and are there once. They must be numbered. */
#ifndef SYNCPROF_JOB_CHECKS_H
#define SYNCPROF_JOB_CHECKS_H

#include "analysis/trace/process.h"

/* Warns of ranks that have no trace. */
void check_missing_ranks(const struct process *processes, size_t count, struct map *warnings);

/* That, and warns of each file that is a copy or a leftover, the first with its `consequence`. */
void check_job(const struct process *processes, size_t count, const char *consequence,
               struct map *warnings);

/* If some runs have every rank, takes the others out of the numbering, with a warning: they are
 * most likely what earlier runs left under the same names. Gives the runs that remain. */
size_t drop_partial_runs(struct process *processes, size_t count, size_t runs, bool *drops_latest,
                         struct map *warnings);

/* The ranks that gave the GPU work in a run, as text that the caller frees. A lone rank 0, as in a
 * batch script, is as none. It `is_whole` if they are all that their launcher says it started, or
 * there was no launcher. */
char *name_ranks(const struct process *processes, size_t count, int64_t run, bool *is_whole);

/* Whether a rank of the run started again after it had ended, which gets a warning. */
bool check_restarts(const struct process *processes, size_t count, int64_t run,
                    struct map *warnings);

/* For each process, an earlier one that its file is a copy of, or NULL. The caller frees it. */
const struct process **find_copies(const struct process *processes, size_t count);

#endif
