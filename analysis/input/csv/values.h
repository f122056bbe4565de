/* Turns a record's cells into a row. */
#ifndef SYNCPROF_CSV_VALUES_H
#define SYNCPROF_CSV_VALUES_H

#include "analysis/input/csv/spreadsheets/notation.h"
#include "analysis/input/row.h"

bool is_kind(const char *text);

/* `cells` is in the order of enum trace_column, with "" for a column that the file lacks. */
bool row_parse(struct row *row, const char *const *cells, struct notation *notation, int64_t line,
               struct problem *problem);

#endif
