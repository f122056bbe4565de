/* How long a rank waited is known only from the others' traces. So before the first trace that has
 * collectives is studied, the later ones are read for theirs alone. */
#ifndef SYNCPROF_JOB_SURVEY_H
#define SYNCPROF_JOB_SURVEY_H

#include "analysis/job/matching.h"

/* Set the first three. */
struct job_survey {
    struct process *processes; /* in the order in which they are studied */
    size_t count;
    int64_t run; /* only that one's are read. With UNMEASURED all are, and must prove to be one */
    const char *suspect; /* a kernel that survey_shows_waiting found; or NULL */
    bool is_done;
    struct matching matching;
};

/* Matches the collectives of one of the processes, which is loaded. */
void survey_match(struct job_survey *survey, const struct process *process,
                  struct collectives *all);

/* Whether a thread may read it out of turn. Other profilers' traces take much memory, and their
 * readers are for the main thread. */
bool survey_may_read_aside(const char *path);

/* Reads all the traces again, to tell whether a kernel of no known name is a collective. */
bool survey_shows_waiting(const struct job_survey *survey, const char *kernel);

#endif
