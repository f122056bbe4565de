/* The median of a few times. Any thread. */
#ifndef SYNCPROF_MEDIAN_H
#define SYNCPROF_MEDIAN_H

#include <stddef.h>
#include <stdint.h>

/* Sorts the samples, by insertion. */
static inline int64_t median_ns(int64_t *samples, size_t count)
{
    for (size_t sorted = 1; sorted < count; sorted++) {
        int64_t sample = samples[sorted];
        size_t place = sorted;
        for (; place && samples[place - 1] > sample; place--)
            samples[place] = samples[place - 1];
        samples[place] = sample;
    }
    return samples[count / 2];
}

#endif
