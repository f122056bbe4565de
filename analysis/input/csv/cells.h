/* Splits one record into cells, with the quoting of RFC 4180 and any separator. */
#ifndef SYNCPROF_CSV_CELLS_H
#define SYNCPROF_CSV_CELLS_H

#include "analysis/support/message.h"

#include <limits.h>
#include <stddef.h>

/* As many as a spreadsheet has columns. */
#define MAX_CELLS 16384

/* The cells have lost their quotes, or else the spaces around them. */
struct cells {
    char separator;
    bool ends_cell[UCHAR_MAX + 1];
    size_t count;
    char **text;
};

void cells_init(struct cells *cells, char separator);
void cells_set_separator(struct cells *cells, char separator);

/* Splits `text` in place. */
bool cells_split(struct cells *cells, char *text, int64_t line, struct problem *problem);

/* Whether the cells from `first` on have nothing but spaces and tabs. */
bool cells_are_blank(const struct cells *cells, size_t first);

void cells_release(struct cells *cells);

#endif
