/* The table of source lines: a map of struct site_total. */
#ifndef SYNCPROF_TABLES_SITES_H
#define SYNCPROF_TABLES_SITES_H

#include "analysis/study/study.h"
#include "analysis/tables/usage.h"

struct site_total {
    char *site, *function, *file;
    char *label;
    int64_t line; /* or UNMEASURED */
    struct usage usage;
};

void sites_add(struct map *sites, const struct study *study);
/* Sorts by the largest of call time, waiting and execution. */
void sites_finish(struct map *sites);
void sites_release(struct map *sites);

#endif
