/* Turns a record's cells into a row. */
#ifndef SYNCPROF_CSV_VALUES_H
#define SYNCPROF_CSV_VALUES_H

#include "analysis/input/csv/spreadsheets/notation.h"
#include "analysis/input/row.h"

/* Each with its field of a row. The others hold text. */
/* clang-format off */
#define NUMBER_COLUMNS(X) \
    X(ID, id) X(PID, pid) X(TID, tid) X(DEVICE, device) X(STREAM, stream) X(START_NS, start_ns) \
    X(API_NS, api_ns) X(SELF_NS, self_ns) X(BLOCKED_NS, blocked_ns) X(QUEUE_NS, queue_ns) \
    X(EXEC_NS, exec_ns) X(GPU_START_NS, gpu_start_ns) X(WEIGHT, weight) X(BYTES, bytes) \
    X(RANGE, range)
/* clang-format on */

bool is_kind(const char *text);
unsigned parse_tags(const char *text);

/* `cells` is in the order of enum trace_column, with "" for a column that the file lacks. */
bool row_parse(struct row *row, const char *const *cells, struct notation *notation, int64_t line,
               struct problem *problem);

#endif
