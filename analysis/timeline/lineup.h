/* Gives each process its place in the timeline: its turn, its name and its start on the clock. */
#ifndef SYNCPROF_TIMELINE_LINEUP_H
#define SYNCPROF_TIMELINE_LINEUP_H

#include "analysis/trace/process.h"

struct seat {
    int64_t number; /* from 1, by run and rank. Real pids repeat between hosts and runs */
    char *name, *path;
    int64_t offset_ns; /* from the start of its run's first process to its own */
};

/* Numbers the processes' runs, and gives a seat for each. They need only have been surveyed. */
struct seat *lineup_make(struct process *processes, size_t count);
/* Warns of processes that could not be put on their run's clock. */
void lineup_warn(const struct process *processes, size_t count, struct map *warnings);
/* `seats` may be NULL. */
void lineup_free(struct seat *seats, size_t count);

#endif
