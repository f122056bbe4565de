/* Where a run's traces go, and finding them afterwards. A pattern is a SYNCPROF_OUTPUT value. */
#ifndef SYNCPROF_LAUNCHER_TRACES_H
#define SYNCPROF_LAUNCHER_TRACES_H

#include "analysis/job/folders.h"
#include "analysis/support/containers.h"

/* What `-o` gave, unless that is NULL; else the variable's, or the default. */
const char *traces_pattern(const char *output);

/*
 * Makes a pattern absolute, so that it holds when the program changes folder. If no trace could be
 * written there, or only over another kind of file, prints why and gives NULL. The caller frees the
 * result.
 */
char *traces_prepare(const char *pattern);

/* The pattern that stands for exactly this path. The caller frees it. */
char *traces_literal(const char *path);

/* The files that may have been named by it, in the order of their names. */
struct trace_list traces_named_by(const char *pattern);
/* Those that are traces of one job. */
struct trace_list traces_find(const char *pattern, const char *job);

#endif
