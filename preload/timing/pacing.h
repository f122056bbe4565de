/* The writer's side of sampling: it settles each timed row's weight, and tells `auto` how many
 * timings the program can afford at its present pace. Writer only. */
#ifndef SYNCPROF_PACING_H
#define SYNCPROF_PACING_H

#include "preload/timing/row.h"

/* The sweep has reached `time_ns`. `was_busy` if a call or operation was under way until then. */
void pacing_advance(int64_t time_ns, bool was_busy);

/* Takes every row, just before it is written, and fills its weight. */
void pacing_add(struct row *row);

void pacing_publish(void);

#endif
