/* Exact order statistics of one or more values that are not negative, in linear time. */
#ifndef SYNCPROF_SUPPORT_QUANTILE_H
#define SYNCPROF_SUPPORT_QUANTILE_H

#include <stddef.h>
#include <stdint.h>

struct ranked {
    const int64_t *values;
    const uint32_t *weights; /* how many times each value counts; NULL for once each */
    size_t count;
};

/* The middle value, or the mean of the middle two, rounded down. */
int64_t rank_median(struct ranked list);

/* The smallest value that `percent` (1 to 100) of the values do not exceed. */
int64_t rank_percentile(struct ranked list, unsigned percent);

#endif
