/* What a trace lacks for the timer that it had. */
#ifndef SYNCPROF_AUDIT_TIMER_H
#define SYNCPROF_AUDIT_TIMER_H

#include "analysis/trace/process.h"
#include "analysis/trace/trace.h"

void warn_of_timer(const struct process *process, const struct trace *trace, struct map *warnings);
/* To end a sentence that says that graphs were timed only as a whole: how to see inside them, or
 * why that failed. NULL if the timer is not the reason. The caller frees it. */
char *why_no_nodes(const struct process *process);

#endif
