/* Where a run's traces go, and finding them afterwards. A pattern is a SYNCPROF_OUTPUT value. */
#ifndef SYNCPROF_LAUNCHER_TRACES_H
#define SYNCPROF_LAUNCHER_TRACES_H

#include "analysis/support/containers.h"

#include <stdbool.h>

/* What `-o` gave, unless that is NULL; else the variable's, or the default. */
const char *traces_pattern(const char *output);

/*
 * Makes a pattern absolute, so that it holds when the program changes folder. If no trace could be
 * written there, prints why and gives NULL. The caller frees the result.
 */
char *traces_prepare(const char *pattern);

/* The pattern that stands for exactly this path. The caller frees it. */
char *traces_literal(const char *path);

/* The paths (char *) of the traces of one job, in the order of their names. */
UT_array *traces_find(const char *pattern, const char *job);

#endif
