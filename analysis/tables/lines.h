/* What each line asks of the GPU, by the library's line behind it: a map of struct line_total. Its
 * counts do not depend on timing, so a test can hold them to a budget. */
#ifndef SYNCPROF_TABLES_LINES_H
#define SYNCPROF_TABLES_LINES_H

#include "analysis/study/study.h"
#include "analysis/trace/samples.h"

struct line_total {
    char *label, *site, *function, *file, *library_site;
    int64_t line;     /* or UNMEASURED */
    int64_t syncs;    /* calls that always wait for the GPU */
    int64_t launches; /* of kernels and graphs */
    struct amount exec_ns;
};

void lines_add(struct map *lines, const struct study *study);
/* Sorts by syncs, then by execution. */
void lines_finish(struct map *lines);
void lines_release(struct map *lines);

#endif
