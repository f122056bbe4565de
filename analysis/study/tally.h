/* Time by name: a map of struct share. */
#ifndef SYNCPROF_STUDY_TALLY_H
#define SYNCPROF_STUDY_TALLY_H

#include "analysis/support/map.h"

#include <stdint.h>

struct share {
    int64_t time_ns;
    char name[];
};

void tally_add(struct map *tally, const char *name, int64_t time_ns);
/* Largest first. */
void tally_sort(struct map *tally);

/* "`a`", or "`a` (60%), `b` (30%) and 4 more", of a sorted tally. The caller frees it. */
char *tally_text(const struct map *tally, size_t shown);

/* A kernel's name, cut to what a sentence can bear. The caller frees it. */
char *short_name(const char *name);

#endif
