/* Lays a call out as a row of the trace. Writer only. */
#ifndef SYNCPROF_CALL_ROWS_H
#define SYNCPROF_CALL_ROWS_H

#include "preload/timing/row.h"

void call_row_write(const struct row *row);

/* Writes what is known so far, so that a hung or killed program's trace shows where it stood. */
void call_row_write_pending(const struct row *row);

#endif
