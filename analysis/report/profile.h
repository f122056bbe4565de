/* Everything that a report says, computed from one or more traces, one at a time. */
#ifndef SYNCPROF_REPORT_PROFILE_H
#define SYNCPROF_REPORT_PROFILE_H

#include "analysis/findings/verdict.h"
#include "analysis/model/warnings.h"

/* One line of the split of wall time, or of the GPU's time beside it. */
struct slice {
    const char *side; /* "host" or "gpu" */
    const char *part; /* its permanent name */
    const char *words;
    int64_t time_ns, steady_ns;          /* UNMEASURED if not known */
    int64_t per_mille, steady_per_mille; /* rounded so that each side's add up to 1000 */
};

struct profile {
    struct process *processes; /* one for each trace, in the order given */
    size_t process_count;
    struct selection selection;
    bool sorted; /* by a column, and not each table in its own order */
    struct model model;
    struct job job;
    struct findings findings;
    struct verdict verdict;
    struct map slices;   /* of struct slice */
    struct map warnings; /* of struct warning */
};

/* Sums the traces. If one cannot be read, prints why and gives NULL. */
struct profile *profile_load(char *const *paths, size_t count, const struct selection *selection);
void profile_free(struct profile *profile);

/* A step of profile_load. */
void slices_make(struct map *slices, const struct wall *wall);

#endif
