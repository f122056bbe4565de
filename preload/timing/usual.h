/* Follows the median of a stream of times, in constant space. Writer only. */
#ifndef SYNCPROF_USUAL_H
#define SYNCPROF_USUAL_H

#include <stdint.h>

/* `usual_ns` is 0 until there has been a sample. */
static inline void track_usual(int64_t *usual_ns, int64_t sample_ns)
{
    int64_t step_ns = *usual_ns / 16 + 1;
    if (!*usual_ns)
        *usual_ns = sample_ns;
    else
        *usual_ns += sample_ns > *usual_ns ? step_ns : -step_ns;
}

#endif
