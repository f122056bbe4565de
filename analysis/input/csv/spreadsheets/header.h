/* Finds a trace's header below any title, and with it the separator and each column's place. */
#ifndef SYNCPROF_SPREADSHEETS_HEADER_H
#define SYNCPROF_SPREADSHEETS_HEADER_H

#include "analysis/input/csv/cells.h"
#include "analysis/input/csv/records.h"
#include "format/trace.h"

#define ABSENT SIZE_MAX

struct header {
    int64_t line;
    size_t position[COLUMN_COUNT]; /* of each column in a record, or ABSENT */
    size_t cell_count;
    size_t named_count; /* up to the last cell that has a name */
};

/* Reads up to the header's end, and sets the separator of `cells`. */
bool header_read(struct header *header, struct csv *csv, struct cells *cells,
                 struct problem *problem);

#endif
