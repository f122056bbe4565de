/* Exact order statistics of one or more values that are not negative, in linear time. */
#ifndef SYNCPROF_MODEL_RANK_H
#define SYNCPROF_MODEL_RANK_H

#include <stddef.h>
#include <stdint.h>

/* The middle value, or the mean of the middle two, rounded down. */
int64_t rank_median(const int64_t *values, size_t count);

/* The smallest value that `percent` (1 to 100) of the values do not exceed. */
int64_t rank_percentile(const int64_t *values, size_t count, unsigned percent);

#endif
