/* Takes ranges and clock reads in their places among the calls. Writer only. */
#ifndef SYNCPROF_NOTE_SWEEP_H
#define SYNCPROF_NOTE_SWEEP_H

#include <stdbool.h>
#include <stdint.h>

/* Takes the notes that come before a call entered at `time_ns`. True if there were any. */
bool notes_sweep_before(int64_t time_ns);

/* How far that has come. */
extern int64_t notes_swept_ns;

#endif
