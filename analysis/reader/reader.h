/* Streams the rows of one trace file, by header name. What it cannot read exactly, it refuses. */
#ifndef SYNCPROF_READER_READER_H
#define SYNCPROF_READER_READER_H

#include "analysis/reader/csv.h"
#include "analysis/reader/row.h"

struct reader;

/* Reads the header. NULL, with the problem set, if the file is not a trace. */
struct reader *reader_open(const char *path, struct problem *problem);
enum read_result reader_next(struct reader *reader, struct row *row, struct problem *problem);

/* After READ_END: the line at which the file was cut inside a row, which was left out; or 0. */
int64_t reader_cut_line(const struct reader *reader);

void reader_close(struct reader *reader);

#endif
