/* Chooses the trace's file, so that no two processes write one. */
#ifndef SYNCPROF_TRACE_NAME_H
#define SYNCPROF_TRACE_NAME_H

#include <limits.h>

/* Opens it, empty and locked, and returns the descriptor; or -1 with errno. Either way `path` is
 * the file's path, absolute if the starting folder is known. */
int trace_name_claim(char path[PATH_MAX]);

#endif
