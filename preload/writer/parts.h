/* Under SYNCPROF_KEEP, ends one part of the trace and begins the next. Writer only, between rows.
 */
#ifndef SYNCPROF_PARTS_H
#define SYNCPROF_PARTS_H

#include <stdbool.h>
#include <stdint.h>

/* `is_quiet` if no call or operation is under way. */
bool part_is_full(bool is_quiet);
/* When a window is about to open: whether one like the last would overfill it. */
bool part_is_full_before_window(void);

/* How many rows of one kind may be added at once without crowding a part. */
unsigned part_spare_rows(void);

/* Whether so many rows, which must stay together, fit in any part. */
bool part_can_hold(unsigned rows);

/* False if the trace stops here instead. */
bool part_begin_next(int64_t time_ns);

#endif
