/* The traces that earlier runs left under this run's name. It replaces only those whose very names
 * it takes, and the rest would pass for its own. */
#ifndef SYNCPROF_LAUNCHER_EARLIER_H
#define SYNCPROF_LAUNCHER_EARLIER_H

#include "analysis/job/folders.h"
#include "analysis/support/map.h"

/* Before the run. `pattern` is absolute. */
struct map earlier_find(const char *pattern);

/* After it, with its own traces: moves them to where a diff does not look, says so, and empties the
 * map. */
void earlier_set_aside(struct map *earlier, const char *pattern, const struct trace_list *traces);

#endif
