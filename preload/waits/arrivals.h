/* The calls that the sweep has not yet reached, in the order in which they began. Writer only. */
#ifndef SYNCPROF_ARRIVALS_H
#define SYNCPROF_ARRIVALS_H

#include "preload/timing/row.h"

/* The next, or NULL. The three below are about the one that this has just given. */
struct call *arrivals_peek(void);
/* Its row, with its id. NULL if memory has run out; it then stays the next. */
struct row *arrivals_take(void);
/* True if a pending row has promised it a final one. */
bool arrivals_has_row(void);
void arrivals_skip(void);

/* For when the sweep is held up: gives those that began before this time their pending rows. */
void arrivals_write_pending(int64_t began_before_ns);

#endif
