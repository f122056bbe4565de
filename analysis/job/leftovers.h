/* Finds what is left of an earlier run. Processes that are given one name add their pids to it, so
 * a rerun replaces only the first of their files. */
#ifndef SYNCPROF_JOB_LEFTOVERS_H
#define SYNCPROF_JOB_LEFTOVERS_H

#include "analysis/trace/process.h"

/* For each process, whether it is of such a run; the caller frees that. Each that is gets a
 * warning, with its `consequence`. So does one that may be either that or part of the latest run.
 * They need only have been surveyed. */
bool *find_leftovers(const struct process *processes, size_t count, const char *consequence,
                     struct map *warnings);

#endif
