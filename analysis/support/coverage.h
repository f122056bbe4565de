/* Adds up how much of many stretches of time lies in an interval, where overlap counts for each.
 * Every stretch is first expected, and may then be added and taken away at any time, in logarithmic
 * time. Zeroed, it is empty. */
#ifndef SYNCPROF_SUPPORT_COVERAGE_H
#define SYNCPROF_SUPPORT_COVERAGE_H

#include <stddef.h>
#include <stdint.h>

struct coverage {
    int64_t *edges_ns;
    struct ramp *ramps;
    size_t count;
};

void coverage_expect(struct coverage *coverage, int64_t from_ns, int64_t to_ns);
/* `times` is 1, or -1 to take it away. */
void coverage_add(struct coverage *coverage, int64_t from_ns, int64_t to_ns, int times);
int64_t coverage_within(const struct coverage *coverage, int64_t from_ns, int64_t to_ns);
void coverage_clear(struct coverage *coverage);

#endif
