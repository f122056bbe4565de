/* Cuts text into CSV records as it streams by. Knows nothing of traces, or of cells. */
#ifndef SYNCPROF_CSV_RECORDS_H
#define SYNCPROF_CSV_RECORDS_H

#include "analysis/input/stream.h"

/* Well above the longest real row, a command line, which Linux keeps under 6 MiB. */
#define CSV_MAX_RECORD_MIB 16

enum read_result {
    READ_OK,
    READ_END,
    READ_FAILED
};

struct csv_record {
    char *text; /* lasts until the next read */
    size_t length;
    int64_t line;      /* where it starts */
    bool unterminated; /* the file ends inside this line */
    char line_end;     /* of this file; one in the text is inside quotes */
};

/* Whole records, each with its line ending. */
struct csv_records {
    char *text, *end;
    int64_t line;
    char line_end;
};

struct csv;

/* The input must outlive it. NULL, with the problem set, if that cannot be read. */
struct csv *csv_open(struct input *input, struct problem *problem);

/* The text has lost its line ending, is terminated, and may be changed. */
enum read_result csv_next(struct csv *csv, struct csv_record *record, struct problem *problem);

/* Moves the next records to `to`. There are none if the next is too long or unterminated, or at the
 * end or a fault: csv_next then tells which. */
struct csv_records csv_next_records(struct csv *csv, char *to, size_t room);

/* Takes the first of them, as csv_next would. */
struct csv_record csv_take_record(struct csv_records *records);

/* For text that may not be CSV: shows the next record, or what there is of it, without taking it.
 * The text is not terminated. Only a fault of the input fails. */
enum read_result csv_peek(struct csv *csv, struct csv_record *record, struct problem *problem);

/* After csv_peek: steps over that record's first line, whatever its quotes. Gives its length. */
size_t csv_skip_line(struct csv *csv);

/* After the end: whether the file is known to be cut, as it ends inside a character or a gzip. */
bool csv_is_cut(const struct csv *csv);

void csv_close(struct csv *csv);

#endif
