/* Where a result goes: stdout or the file of -o. Write errors are caught once, on closing. */
#ifndef SYNCPROF_SUPPORT_OUTPUT_H
#define SYNCPROF_SUPPORT_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

/* A NULL path means stdout. On failure, these print why and give NULL or false. */
FILE *output_open(const char *path);
/* The same, but a name that ends in .gz gives gzip, as it does in the library. */
FILE *output_open_trace(const char *path);
bool output_close(FILE *out, const char *path);

bool output_wants_colour(FILE *out);
/* Whether it is open as stdout or stderr. */
bool is_our_own_output(const struct stat *file);

#endif
