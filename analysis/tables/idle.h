/* The table of why the GPU was idle: a map of struct idle_total.
 * See docs/reference/attribution.md. */
#ifndef SYNCPROF_TABLES_IDLE_H
#define SYNCPROF_TABLES_IDLE_H

#include "analysis/study/study.h"

/* Text that does not apply is "". */
struct idle_total {
    const char *cause; /* NULL if the trace does not show it */
    char *site, *function, *holder;
    const char *library_site; /* that has most of it, once finished; or NULL */
    char *label;
    int64_t time_ns, startup_ns; /* in the steady state, and outside it */
    int64_t count;               /* of pauses in the first; UNMEASURED for what was not sampled */
    struct map lines;            /* a tally of the innermost */
};

/* Adds nothing for a trace with no `host` rows or no GPU times. */
void idle_add(struct map *idle, const struct study *study);
/* Sorts by time, largest first. */
void idle_finish(struct map *idle);
void idle_release(struct map *idle);

#endif
