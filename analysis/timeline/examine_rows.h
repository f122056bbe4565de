/* As model/examine.h, for a caller that needs more of the rows than a struct trace keeps. */
#ifndef SYNCPROF_TIMELINE_EXAMINE_ROWS_H
#define SYNCPROF_TIMELINE_EXAMINE_ROWS_H

#include "analysis/model/examine.h"

/* Gets each row of a known kind just after the loader has, and the examiner's context. */
typedef bool row_watcher(void *context, const struct row *row, struct loader *loader,
                         struct problem *problem);

bool examine_rows(struct examiner *examiner, struct process *process, row_watcher *see_row);

#endif
