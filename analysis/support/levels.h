/* Stacks stretches of time on levels, so that none overlap. Zeroed, it is empty. */
#ifndef SYNCPROF_SUPPORT_LEVELS_H
#define SYNCPROF_SUPPORT_LEVELS_H

#include "analysis/support/measure.h"

#include <stddef.h>

struct levels {
    size_t count; /* that have been used */
    /* When each level is free again, as the leaves of a binary tree from index 1, in which a node
     * has the earlier of its children's times. Thousands of ranges can be open at once. */
    int64_t *free_ns;
    size_t leaves;
};

/* The first level, from `level` on, that is free by then. */
size_t levels_first_free(const struct levels *levels, size_t level, int64_t time_ns);
void levels_occupy(struct levels *levels, size_t level, int64_t until_ns);
void levels_clear(struct levels *levels);

#endif
