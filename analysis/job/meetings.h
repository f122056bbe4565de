/* Finds where the ranks of a job wait for each other on the host, as in gloo or MPI.
 *
 * No CUDA call marks such a wait: it is a gap between two calls, like any host code. But ranks
 * enter it at different times and leave it together, and with host code it is the other way round.
 */
#ifndef SYNCPROF_JOB_MEETINGS_H
#define SYNCPROF_JOB_MEETINGS_H

#include "analysis/study/study.h"
#include "analysis/trace/process.h"

/* Of each rank, only its longest gaps are kept, so that memory hardly grows with their number. */
#define GAPS_KEPT 8

/* The gaps before one kind of call at one place, over all ranks. */
struct pause {
    char *site;
    struct turn *turns;
    int64_t ranks, least_ns; /* the shortest of their totals, which is the exchange itself */
    bool is_meeting;         /* once finished */
};

struct gap_total {
    const struct pause *pause; /* NULL if unused */
    int64_t time_ns;
};

/* `pauses` is a map of struct pause. Gives the process's longest totals in the steady state. */
void meetings_add(struct map *pauses, const struct process *process, const struct study *study,
                  struct gap_total longest[GAPS_KEPT]);
void meetings_finish(struct map *pauses);
bool meetings_are_at(const struct map *pauses, const char *site);
void meetings_release(struct map *pauses);

#endif
