/* Reads the rows that are spelled as the preload spells nearly all, many bytes at a time. It judges
 * none: any other is left as it was, for cells.h and values.h. For any thread. */
#ifndef SYNCPROF_CSV_PLAIN_H
#define SYNCPROF_CSV_PLAIN_H

#include "analysis/input/row.h"

/* This many bytes beyond a line's end are looked at. */
#define PLAIN_OVERREAD_BYTES 16

/* `text` starts a line that ends in a line feed, and has the columns in their own order. Sets all
 * but the row's `line`, raises each column's `largest` number, and gives the next line; or NULL. */
char *plain_read(char *text, struct row *row, int64_t largest[COLUMN_COUNT]);

#endif
