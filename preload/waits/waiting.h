/* Works out how much of a call was a wait for earlier GPU work: its blocked_ns. Writer only. */
#ifndef SYNCPROF_WAITING_H
#define SYNCPROF_WAITING_H

#include "preload/timing/lanes.h"

/* At the call's entry, before it joins its lane. */
void waiting_begin(struct row *row);

/* Whether `waiter` could be held up by `operation`. For a synchronize, whether it must be. */
bool waiting_depends_on(const struct row *waiter, const struct row *operation);

/* The same, for a timed operation that the driver already had when `waiter` reached it, which
 * is some time after it entered our hook. `waiter` must have returned. */
bool waiting_covers(const struct row *waiter, const struct row *operation);

/* True if the call's return proves that the work it depends on has ended. */
bool waiting_proves_end(const struct row *row);

/* At the call's return. */
void waiting_end(struct row *row);

/* Fills blocked_ns. `ready_ns` is when the call's stream was free for it, or UNKNOWN_NS. */
void waiting_measure(struct row *row, int64_t ready_ns);

/* Takes a blocking launch's own execution out of its launch overhead. */
void waiting_add_own_execution(struct row *row);

#endif
