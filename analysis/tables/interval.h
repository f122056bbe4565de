/* How far a sampled total of GPU time may be from the truth. Two things move it: which operations
 * happened to be timed, and what events get wrong about each, which does not average out.
 * docs/internals/accuracy.md has the measurements. */
#ifndef SYNCPROF_TABLES_INTERVAL_H
#define SYNCPROF_TABLES_INTERVAL_H

#include "analysis/support/amount.h"
#include "analysis/trace/trace.h"

/* Sums over traces. Zeroed, it is empty. */
struct doubt {
    double low_ns, high_ns; /* to add to the total, before chance */
    double variance;        /* from chance, in square nanoseconds */
    int64_t thinned_ns;
    bool has_untimed;
    bool is_unbounded; /* some work has no timed sibling */
};

/* Both are UNMEASURED if the total is no estimate, or no interval can be given. */
struct bounds {
    int64_t low_ns, high_ns;
};

/* Adds the trace's listed launches to one, and its copies and memsets to the other. */
void doubts_add(struct doubt *kernels, struct doubt *copies, const struct trace *trace);

struct bounds bounds_of(const struct amount *total, const struct doubt *doubt);

#endif
