/* The `meta` rows: facts about the run. Writer only, but for the first opening, which precedes it.
 */
#ifndef SYNCPROF_META_ROWS_H
#define SYNCPROF_META_ROWS_H

#include <stdbool.h>
#include <stdint.h>

struct call_request;
struct communicator;
struct context;

void meta_write_opening(void);
/* The last of the opening rows, if the trace is in parts. */
void meta_write_part(void);
/* From here on, the closing rows count anew. */
void meta_begin_part(void);
/* Writes whatever is not yet in the file about the driver, the communicators and the context's
 * device. */
void meta_write_device(const struct context *context);
/* Adds `comm` to the row that is being written, unless it is NULL. */
void meta_add_communicator(const struct communicator *communicator);
/* Writes what is not yet in the file about the stream of a call, which is not the legacy one. */
void meta_write_stream(const struct call_request *request);
void meta_write_symbol(const char *symbol, const char *mangled);
void meta_write_busy_streams(bool is_final);
/* Any that are new, and what has become of CUPTI. */
void meta_write_lacks(void);
/* Returns the row's id. */
uint64_t meta_write_number(const char *key, int64_t value);
/* The rows that a trace ends with: after a failed write, and otherwise. `ending` may be NULL. */
void meta_write_failure(const char *cause, uint64_t dropped_calls);
void meta_write_closing(int64_t end_ns, const char *ending);

/* What has had no row or no time, since the start. */
struct lost_counts {
    int64_t calls, timings, records, unmatched, ranges, clock_reads;
};
struct lost_counts meta_lost_counts(void);

/* The rows that a block's file begins and ends with. */
void meta_open_block(int place, long number, int64_t from_ns);
void meta_close_block(int place, const struct lost_counts *before, int64_t to_ns);

#endif
