/* Sweeps through the run in time order, a little behind the present: calls entering, calls
 * returning and operations ending on the GPU. At each moment it therefore knows what was
 * outstanding, which is what explains a call's time. A row is written when nothing more can be
 * learnt of it. Writer only. */
#ifndef SYNCPROF_SWEEP_H
#define SYNCPROF_SWEEP_H

#include <stdbool.h>
#include <stdint.h>

struct sweep_pass {
    int64_t reached_ns;
    bool is_busy; /* something happened, or is still under way */
};

/* It stops short where a timer has not yet told whether an operation has ended. */
struct sweep_pass sweep_until(int64_t wanted_ns, bool is_urgent);

/* Gives a pending row to whatever began before this time, is unfinished and has none. */
void sweep_write_pending(int64_t began_before_ns);
/* The same for calls that the sweep has not yet reached too. It asks the timer nothing. */
void sweep_write_pending_ahead(int64_t began_before_ns);

/* For a new part: has the calls that are stuck, and the oldest operation of each stream, get their
 * pending rows again, so that it shows a hang by itself. At most so many. */
void sweep_renew_pending(unsigned most);

/* Whether a call that began in this time is under way, or its work is. */
bool sweep_owes_rows_begun_in(int64_t from_ns, int64_t to_ns);

/* While this is set, calls are counted instead of swept. Any thread. */
void sweep_drop_backlog(bool dropping);

/* Once every context is closed, so that the timer will learn no more: goes to the end, and writes
 * whatever is left as unfinished. */
void sweep_finish(int64_t exit_ns);

#endif
