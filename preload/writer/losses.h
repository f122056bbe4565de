/* Keeps the trace and the user told of calls that have no row. Writer only. */
#ifndef SYNCPROF_LOSSES_H
#define SYNCPROF_LOSSES_H

#include <stdbool.h>
#include <stdint.h>

/* A call was thrown away after it had reached the writer. */
void losses_add_call(void);
/* In the whole run. */
uint64_t losses_dropped_calls(void);
/* For the closing rows: those that no earlier part has counted. */
uint64_t losses_close_count(void);
void losses_begin_part(void);

/* Brings the count in the file up to date: now and then, or at once if `is_final`. After a failed
 * write it says why, and has the hooks do no more than count. False if the file is of no more use.
 */
bool losses_update(int64_t time_ns, bool is_final);

#endif
