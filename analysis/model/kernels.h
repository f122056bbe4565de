/* The table of kernels and graphs: a map of struct kernel, by symbol or else by name. */
#ifndef SYNCPROF_MODEL_KERNELS_H
#define SYNCPROF_MODEL_KERNELS_H

#include "analysis/model/amount.h"
#include "analysis/reader/row.h"
#include "analysis/support/map.h"

struct launches {
    int64_t count;
    struct distribution overhead_ns, queue_ns, exec_ns;
};

struct kernel {
    enum trace_kind kind;
    char *name, *symbol;
    bool shares_name; /* with another kernel, so that only the symbol tells them apart */
    struct launches first, steady;
    int64_t captured, failed; /* launches that did not run, and are in neither of the above */
};

/* False if a sum overflows. `key` is scratch space. */
bool kernels_add(struct map *kernels, const struct row *row, UT_string *key);

/* Computes percentiles, and sorts by execution time and then launch overhead, largest first. */
void kernels_finish(struct map *kernels);
void kernels_release(struct map *kernels);

#endif
