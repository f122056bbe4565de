/* Takes a long file's records a block at a time, and reads the plain rows among them. Spare cores
 * do that for the next few blocks meanwhile. What comes out does not depend on them. */
#ifndef SYNCPROF_CSV_BLOCKS_H
#define SYNCPROF_CSV_BLOCKS_H

#include "analysis/input/csv/records.h"
#include "analysis/input/csv/spreadsheets/notation.h"
#include "analysis/input/row.h"

struct entry {
    bool is_row;
    union {
        struct row row;
        struct csv_record record; /* that is not plain */
    };
};

struct blocks;

/* `is_plain` if the file has the layout that plain.h needs. `notation` hears of the numbers. */
struct blocks *blocks_open(struct input *input, struct csv *csv, bool is_plain,
                           struct notation *notation);

/* It lasts until the next call. After NULL, and only then, `csv` is the caller's until the next
 * call, and csv_next has what no block holds: a long record, the last line, the end or a fault. */
struct entry *blocks_next(struct blocks *blocks);

/* Leaves no thread. With `to_blame`, leaves the input at a place that no thread's pace decided. */
void blocks_close(struct blocks *blocks, bool to_blame);

#endif
