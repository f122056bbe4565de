/* Reads the SQLite export of Nsight Systems, one process at a time.
 * See docs/reference/inputs.md. */
#ifndef SYNCPROF_NSYS_READER_H
#define SYNCPROF_NSYS_READER_H

#include "analysis/input/imported/import.h"
#include "analysis/input/stream.h"

bool starts_as_sqlite(const char *head, size_t length);

/* Whether it is a report that nsys has yet to export. Then the problem says how. */
bool nsys_is_unexported(const char *path, const char *head, size_t length, struct problem *problem);

/* For each of these, `input` is open on `path` and starts as SQLite's files do. */

/* False only if it is plainly some other database. */
bool nsys_is_export(const char *path, struct input *input);

/* Gives the pids that used a GPU, in order, which the caller frees; or NULL. */
int64_t *nsys_list_processes(const char *path, struct input *input, size_t *count,
                             struct problem *problem);

/* `pid` may be UNMEASURED if there is only one. */
bool nsys_read(const char *path, struct input *input, int64_t pid, struct import *import,
               struct problem *problem);

#endif
