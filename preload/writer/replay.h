/* Replays the run in time order, a little behind the present: calls entering, calls returning and
 * operations ending on the GPU. At each moment it therefore knows what was outstanding, which is
 * what explains a call's time. A row is written when nothing more can be learnt of it. Writer only.
 */
#ifndef SYNCPROF_REPLAY_H
#define SYNCPROF_REPLAY_H

#include <stdbool.h>
#include <stdint.h>

/* True if anything happened, or is still under way. */
bool replay_until(int64_t horizon_ns);

/* Writes whatever is left as unfinished. */
void replay_abandon(int64_t exit_ns);

#endif
