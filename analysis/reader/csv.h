/* Splits a UTF-8, RFC 4180 file into records as it streams by. Knows nothing of traces. */
#ifndef SYNCPROF_READER_CSV_H
#define SYNCPROF_READER_CSV_H

#include "analysis/support/message.h"

#include <stddef.h>

/* Well above the longest real row, a command line, which Linux keeps under 6 MiB. */
#define CSV_MAX_RECORD_MIB 16
/* As many as a spreadsheet has columns. */
#define CSV_MAX_CELLS 16384

enum read_result {
    READ_OK,
    READ_END,
    READ_FAILED
};

/* The cells have lost their quotes, or else the spaces around them. They last until the next read.
 */
struct csv_record {
    char **cells;
    size_t count;
    int64_t line;      /* where it starts */
    bool unterminated; /* the file ends inside this line; also set on READ_FAILED */
};

struct csv;

/* NULL, with the problem set, if the file cannot be read or is plainly not UTF-8 text. */
struct csv *csv_open(const char *path, struct problem *problem);
enum read_result csv_next(struct csv *csv, struct csv_record *record, struct problem *problem);
void csv_close(struct csv *csv);

#endif
