/* Lays ranges and clock reads out as rows of the trace. Writer only. */
#ifndef SYNCPROF_NOTE_ROWS_H
#define SYNCPROF_NOTE_ROWS_H

#include <stdint.h>

struct range;
struct reading;

void range_row_write(const struct range *range, int64_t end_ns);
void range_row_write_pending(const struct range *range);
void clock_row_write(const struct reading *reading, uint64_t range_id, unsigned tags);

#endif
