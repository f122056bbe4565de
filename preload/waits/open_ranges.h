/* The ranges that each thread has open at the sweep's moment. Writer only. */
#ifndef SYNCPROF_OPEN_RANGES_H
#define SYNCPROF_OPEN_RANGES_H

#include <stdint.h>

struct range;

void open_ranges_add(struct range *range);
/* Writes its row. */
void open_ranges_close(struct range *range);

/* The id of the range that what a thread did at `time_ns` belongs to, or 0. Adds TAG_BORROWED to
 * `tags` if it is another thread's. */
uint64_t open_ranges_enclosing(int tid, int64_t time_ns, unsigned *tags);

void open_ranges_write_pending(int64_t opened_before_ns);
/* Around a cut, for up to so many ranges. The first gives a pending row to those that have none,
 * and the second has those that are open get another in time. */
void open_ranges_end_part(unsigned most);
void open_ranges_renew_pending(unsigned most);
/* Writes those that are left as unfinished. */
void open_ranges_abandon(int64_t end_ns);

#endif
