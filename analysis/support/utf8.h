/* Decoding UTF-8, and making text from a trace or a path safe to show on a terminal. */
#ifndef SYNCPROF_SUPPORT_UTF8_H
#define SYNCPROF_SUPPORT_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_INVALID UINT32_MAX

/* Steps over one character of a terminated string, or over one byte if it gives UTF8_INVALID. */
uint32_t utf8_next(const char **cursor);

bool utf8_is_valid(const char *text);

/* Whether a character could move the cursor, start an escape sequence or reorder a line. */
bool utf8_is_control(uint32_t character);

/* A copy, which the caller frees, with control characters and invalid bytes spelled as escapes. */
char *utf8_printable(const char *text);

/* An upper estimate of the columns that printable text takes. */
size_t utf8_width(const char *text);

/* The length in bytes of the longest run of whole characters that fits `columns`. */
size_t utf8_fit(const char *text, size_t columns);

#endif
