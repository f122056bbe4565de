/* Chooses the trace's file, so that no two processes write one. */
#ifndef SYNCPROF_TRACE_NAME_H
#define SYNCPROF_TRACE_NAME_H

#include <limits.h>
#include <stdbool.h>

/* Opens it, empty and locked, and returns the descriptor; or -1 with errno. Either way `path` is
 * the file's path, absolute if the starting folder is known. With `*in_parts` it is the first
 * part's. */
int trace_name_claim(char path[PATH_MAX], bool *in_parts);

/* Likewise for a file that is to be renamed to this part, once it is a trace. */
int trace_name_make_hidden(char hidden[PATH_MAX], const char *part);

#endif
