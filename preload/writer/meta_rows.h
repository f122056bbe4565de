/* The `meta` rows: facts about the run. Writer only, but for the opening, which precedes it. */
#ifndef SYNCPROF_META_ROWS_H
#define SYNCPROF_META_ROWS_H

#include <stdbool.h>
#include <stdint.h>

struct context;

void meta_write_opening(void);
/* Writes whatever is not yet in the file about the driver and the context's device. */
void meta_write_device(const struct context *context);
void meta_write_symbol(const char *symbol, const char *mangled);
void meta_write_busy_streams(bool is_final);
void meta_write_closing(int64_t end_ns);

#endif
