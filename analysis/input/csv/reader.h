/* Streams the rows of one trace file, by header name. What it cannot read exactly, it refuses.
 * See docs/reference/inputs.md. spreadsheets/ undoes what those and data tools do to a file, and is
 * frozen: it gets mended, but learns no new form. */
#ifndef SYNCPROF_CSV_READER_H
#define SYNCPROF_CSV_READER_H

#include "analysis/input/csv/records.h"
#include "analysis/input/rows.h"

struct reader;

/* Reads the header; the input stays the caller's. NULL, with the problem set, if it is no trace. */
struct reader *reader_open(struct input *input, struct problem *problem);

/* A number such as `1,200` is only sure after READ_END: a later read may still refuse it. */
enum read_result reader_next(struct reader *reader, struct row *row, struct problem *problem);

/* After READ_END. */
struct ending reader_ending(struct reader *reader);

/* After any problem with the rows: if a damaged gzip proves to be behind it, says so instead. */
void reader_blame(struct reader *reader, struct problem *problem);

void reader_close(struct reader *reader);

#endif
