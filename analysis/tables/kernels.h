/* The table of kernels and graphs: a map of struct kernel, by symbol or else by name. */
#ifndef SYNCPROF_TABLES_KERNELS_H
#define SYNCPROF_TABLES_KERNELS_H

#include "analysis/support/amount.h"
#include "analysis/trace/trace.h"

struct launches {
    int64_t count;
    struct distribution overhead_ns, queue_ns, exec_ns;
};

struct kernel {
    enum trace_kind kind;
    char *name, *symbol;
    char *label; /* the name, and the symbol too if only that tells it from another kernel */
    struct launches first, steady;
    int64_t count; /* of both, like the next */
    struct amount overhead_ns, queue_ns, exec_ns;
    int64_t captured, failed; /* launches that did not run, and are in neither of the above */
};

void kernels_add(struct map *kernels, const struct trace *trace);
/* See distribution_thin. */
void kernels_thin(struct map *kernels);

/* Computes percentiles, and sorts by execution time and then launch overhead, largest first. */
void kernels_finish(struct map *kernels);
void kernels_release(struct map *kernels);

#endif
