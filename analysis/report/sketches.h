/* Chooses the processes of a report that get a timeline, each finding's moment in them, and the
 * steps to show. */
#ifndef SYNCPROF_REPORT_SKETCHES_H
#define SYNCPROF_REPORT_SKETCHES_H

#include "analysis/report/profile.h"

/* For profile_load: notes what is needed of a trace that has just been added to the model. */
void sketches_note(struct profile *profile, const struct process *process, struct study *study);

/* Fills `album`, with the moments of the first `findings`, of a profile that was loaded with
 * `for_timelines`. On failure, prints why and gives false. */
bool sketches_draw(struct profile *profile, size_t findings, const struct room *room);

#endif
