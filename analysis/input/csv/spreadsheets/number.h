/* Reads the trace's numbers, which are whole and not negative, exactly or not at all. */
#ifndef SYNCPROF_SPREADSHEETS_NUMBER_H
#define SYNCPROF_SPREADSHEETS_NUMBER_H

#include "analysis/support/measure.h"
#include "analysis/support/message.h"

#include <stddef.h>

/* Any number of this many digits fits in 64 bits. */
#define SAFE_DIGITS 18
/* Spreadsheets, awk and printf's %g round to six digits, so they leave less than this alone. */
#define FIRST_ROUNDED_NUMBER 1000000

/* What a number's text alone cannot settle. */
enum doubt {
    NO_DOUBT,
    MAYBE_DECIMAL, /* `1,200`, which is read as thousands */
    MAYBE_ROUNDED  /* `4e+06`, whose last zeros are not written */
};

struct number {
    int64_t value;
    enum doubt doubt;
    char decimal_mark, group_mark; /* `.`, `,` or 0 */
    int written_digits;            /* how many of the value's it spells out; 0 if that is all */
};

/* The slow half of is_missing_marker. */
bool is_listed_marker(const char *text);

/* By its first character alone. */
static inline bool may_be_missing_marker(const char *text)
{
    return *text == 'N' || *text == 'n' || *text == '<' || *text == '\\';
}

/* Whether this is a word that pandas, R or a database writes for an empty cell. */
static inline bool is_missing_marker(const char *text)
{
    return may_be_missing_marker(text) && is_listed_marker(text);
}

/* Gives NULL, or what is wrong with the text, as in "is negative". */
const char *number_parse(const char *text, struct number *number);

/* What is wrong with a number whose doubt stays. */
const char *doubt_fault(enum doubt doubt);

/* Takes only what leaves no doubt, such as `1200`, `1200.0`, `1.2E+03` and blank text. A problem
 * names the value as `what`, at `line`. */
bool number_read(const char *text, int64_t *value, const char *what, int64_t line,
                 struct problem *problem);

/* Sets the problem of a number, and gives false. */
bool number_refuse(const char *text, const char *fault, const char *what, int64_t line,
                   struct problem *problem);

/* Nearly every cell is empty, or plain digits that are too few to overflow. False for the rest. */
static inline bool number_read_plain(const char *text, int64_t *value)
{
    uint64_t number = 0;
    size_t length = 0;
    for (; text[length] >= '0' && text[length] <= '9'; length++)
        number = number * 10 + (uint64_t)(text[length] - '0');
    *value = length ? (int64_t)number : UNMEASURED;
    return !text[length] && length <= SAFE_DIGITS;
}

#endif
