/* Says why a program left no trace. */
#ifndef SYNCPROF_DOCTOR_MISSING_TRACE_H
#define SYNCPROF_DOCTOR_MISSING_TRACE_H

#include "analysis/launcher/child.h"
#include "analysis/launcher/notices.h"

/* Prints the cause and its remedy on stderr. The environment must still be the one that `command`
 * was given. It may load the driver in a child, but does not start it. `survivor` is a process
 * of the run that is still running, or 0. */
void diagnose_missing_trace(char *const *command, const struct outcome *outcome,
                            const struct notices *notices, long survivor);

void tell_of_survivor(const char *lead, const char *program, long survivor);

#endif
