/* The window as of the sweep's moment: writes when it opened and closed, and ends the
 * recording when its duration is over or the file is nearly at its cap. Writer only. */
#ifndef SYNCPROF_RECORDING_H
#define SYNCPROF_RECORDING_H

#include <stdbool.h>
#include <stdint.h>

/* Calls and ranges that have been let in, and whose final rows the cap must leave room for. */
extern unsigned recording_rows_owed;

void recording_note_hold(bool begins, int64_t time_ns);
/* Whether something that began at this time gets a row. */
bool recording_lets_in(int64_t time_ns);
/* For a time that the sweep has not reached: whether it may. This changes nothing. */
bool recording_has_room_at(int64_t time_ns);
void recording_advance(int64_t time_ns);

bool recording_is_on(void);

/* If it is on, the first closes the window in the old part, and the second opens it in the new. The
 * first returns the time of both, which is about the one given. */
int64_t recording_end_part(int64_t time_ns);
void recording_begin_part(void);

/* Says so on stderr if the window never opened. */
void recording_finish(void);
/* Whether the size cap leaves room only for the rows that are owed. */
bool recording_is_nearly_full(void);
/* For rows beyond those. If it has none, the recording ends at that time. */
bool recording_has_room_for(unsigned rows, int64_t time_ns);

#endif
