/* The analysis' one source of rows. Only rows.c knows what kinds of file there are. */
#ifndef SYNCPROF_INPUT_ROWS_H
#define SYNCPROF_INPUT_ROWS_H

#include "analysis/input/row.h"

enum row_answer {
    ROW_TAKEN,
    ROW_IS_LAST_WANTED,
    ROW_REFUSED /* with the problem set */
};

typedef enum row_answer row_taker(void *context, const struct row *row, struct problem *problem);

/* What is known of a file once it has been read to its end. */
struct ending {
    bool is_cut;             /* inside a row, a character or a gzip stream */
    int64_t cut_line;        /* of a row that was left out for that; or 0 */
    int64_t cut_part;        /* the first that was cut short, though others follow; or 0 */
    int64_t header_line;     /* past 1 if there is a title */
    unsigned absent_columns; /* a bit for each */
};

/* Gives `take` each row of a trace; `-` is standard input. With a NULL `take` it only finds out
 * whether that is one in our format. A number such as `1,200` may yet be refused after its row was
 * given. `ending` may be NULL. */
bool rows_read(const char *path, row_taker *take, void *context, struct ending *ending,
               struct problem *problem);

/* Whether a file starts as another profiler's trace does. A report of Nsight Systems counts, to be
 * refused, unless its export lies beside it. */
bool rows_are_foreign(const char *path);

/* Whether such a file is empty, or sound but without CUDA. If so, `problem` says why. */
bool rows_lack_cuda(const char *path, struct problem *problem);

typedef void path_taker(void *context, const char *path);

/* Gives `add` the path itself; or for a file of several processes, FILE#PID for each. */
void rows_list_traces(const char *path, path_taker *add, void *context);

/* Gives `add` each path, but for the parts of one process a single name, under which rows_read then
 * gives them as one trace: the last one's path, and if there are several, # and the first one's
 * number. Says which it leaves out. No other thread may be reading rows meanwhile. */
void rows_gather_parts(char *const *paths, size_t count, path_taker *add, void *context);
/* Whether that has made this name of several files. */
bool rows_are_joined(const char *path);

#endif
