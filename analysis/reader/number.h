/* Reads the trace's numbers, which are whole and not negative, exactly or not at all. */
#ifndef SYNCPROF_READER_NUMBER_H
#define SYNCPROF_READER_NUMBER_H

#include "analysis/support/measure.h"
#include "analysis/support/message.h"

/* Any number of this many digits fits in 64 bits. */
#define SAFE_DIGITS 18

/* Takes `1200`, `1200.0` and blank text. A problem names the value as `what`, at `line`. */
bool number_read(const char *text, int64_t *value, const char *what, int64_t line,
                 struct problem *problem);

#endif
