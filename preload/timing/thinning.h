/* Leaves out the events that would change how the program runs: those inside a chain of dependent
 * launches, and those on more busy streams than there are hardware queues.
 *
 * harm.h finds such work, and gives its stratum a lease for a number of launches. All but a very
 * few of those go untimed. A lease that is not renewed runs out, and timing resumes. */
#ifndef SYNCPROF_THINNING_H
#define SYNCPROF_THINNING_H

#include "preload/buffer/call.h"

enum thinning {
    NOT_THINNED,
    THINNED_IN_CHAIN,
    THINNED_IN_CROWD,
};

/* The program's threads, for work that has a stream. */

/* Spends one launch of its stratum's lease, if there is one, and marks the request. */
bool thinning_applies(struct call_request *request);
/* Whether a thinned operation is one of the few that are timed all the same. */
bool thinning_picks(const struct call_request *request);

/* The writer. */

/* Replaces any lease that the stratum has. */
void thinning_lease(unsigned stratum, enum thinning why, int launches);
enum thinning thinning_of(unsigned stratum);

#endif
