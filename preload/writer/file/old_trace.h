/* What is in a file that already has the name we want. The I/O thread, once. */
#ifndef SYNCPROF_OLD_TRACE_H
#define SYNCPROF_OLD_TRACE_H

#include <stdbool.h>

/* Or is empty. One that cannot be read is not known to be. */
bool old_file_is_trace(const char *path);

/* The process that wrote it, if that has no rank; else 0. */
long old_trace_unranked_pid(const char *path);
/* Likewise, if it is of our `family`. */
long old_trace_relatives_pid(const char *path);

/* Another process of this run wrote it, or this very process did before an exec. */
bool old_trace_is_of_this_run(const char *path);

/* For where no lock can tell: whether a process may be writing it even now. */
bool old_trace_may_be_live(const char *path);

/* To the name that its process would have had if it had come second. */
bool old_trace_move_aside(const char *path, long pid);

#endif
