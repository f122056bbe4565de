/* Settles doubtful numbers by how the rest of the file writes its own. Rows come in any order, so
 * such a number is taken on trust, and refused at the end if nothing has borne it out. */
#ifndef SYNCPROF_SPREADSHEETS_NOTATION_H
#define SYNCPROF_SPREADSHEETS_NOTATION_H

#include "analysis/input/csv/spreadsheets/number.h"
#include "format/trace.h"

/* A zeroed one has seen nothing. A problem whose line is 0 is not there. */
struct notation {
    struct notation_column {
        int64_t largest; /* of those that have all their digits */
        int64_t needed;  /* as `largest`, to bear out `doubt` */
        struct problem doubt;
    } columns[COLUMN_COUNT];
    struct problem large_doubt; /* any exact number of over six digits bears it out */
    struct notation_mark {
        bool groups, is_decimal;
        struct problem doubt;
    } point, comma;
};

/* As number_read, for a number in `column`. */
bool notation_read(struct notation *notation, enum trace_column column, const char *text,
                   int64_t *value, const char *what, int64_t line, struct problem *problem);

/* Tells of a number that was read from plain digits. The order of these makes no difference. */
static inline void notation_note_plain(struct notation *notation, enum trace_column column,
                                       int64_t value)
{
    notation->columns[column].largest = most(notation->columns[column].largest, value);
}

/* As notation_read, but quick, and only for what number_read_plain takes. */
static inline bool notation_read_plain(struct notation *notation, enum trace_column column,
                                       const char *text, int64_t *value)
{
    if (!number_read_plain(text, value))
        return false;
    notation_note_plain(notation, column, *value);
    return true;
}

/* After the last row. */
bool notation_settle(const struct notation *notation, struct problem *problem);

#endif
