/* Lays calls, ranges and clock reads out as rows of the trace. Writer only. */
#ifndef SYNCPROF_ROWS_H
#define SYNCPROF_ROWS_H

#include "preload/timing/row.h"

struct range;
struct module;
struct reading;
struct stack_node;

void call_row_write(const struct row *row);

/* Writes what is known so far, so that a hung or killed program's trace shows where it stood. */
void call_row_write_pending(const struct row *row);

void range_row_write(const struct range *range, int64_t end_ns);
void range_row_write_pending(const struct range *range);
void clock_row_write(const struct reading *reading, uint64_t range_id, unsigned tags);

/* Before a row that has the site is begun: writes any meta rows that its first mention in this part
 * needs. */
void site_introduce(struct site *site);
/* Inside that row. */
void site_write_cell(const struct site *site);
/* Likewise for a module, and for a call's context, which must have no stack_number. */
void module_introduce(struct module *module);
void context_introduce(struct stack_node *context);
/* Of a frame or context. 0 for NULL, and if this part has no row for it. */
uint32_t stack_number(const struct stack_node *node);
/* Begins a meta row whose `detail` is pairs. */
void begin_meta(const char *key);

/* Those that the sampler has finished. */
void host_rows_write(void);

#endif
