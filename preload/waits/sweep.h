/* Sweeps through the run in time order, a little behind the present: calls entering, calls
 * returning and operations ending on the GPU. At each moment it therefore knows what was
 * outstanding, which is what explains a call's time. A row is written when nothing more can be
 * learnt of it. Writer only.
 */
#ifndef SYNCPROF_SWEEP_H
#define SYNCPROF_SWEEP_H

#include <stdbool.h>
#include <stdint.h>

/* True if anything happened, or is still under way. */
bool sweep_until(int64_t horizon_ns);

/* Gives a pending row to whatever began before this time, is unfinished and has none. */
void sweep_write_pending(int64_t began_before_ns);
/* The same for calls that the sweep has not yet reached too. It reads no events. */
void sweep_write_pending_ahead(int64_t began_before_ns);

/* While this is set, calls are counted instead of swept. Any thread. */
void sweep_drop_backlog(bool dropping);

/* Writes whatever is left as unfinished. */
void sweep_abandon(int64_t exit_ns);

#endif
