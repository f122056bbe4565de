/* The tables of phases, modules and operators: each a map of struct portion. */
#ifndef SYNCPROF_TABLES_BREAKDOWN_H
#define SYNCPROF_TABLES_BREAKDOWN_H

#include "analysis/study/study.h"
#include "analysis/tables/usage.h"

struct effort {
    int64_t count;   /* runs of an operator, and otherwise calls */
    int64_t host_ns; /* in the calls and leading up to them, less waiting and start-up */
    int64_t waits;
    struct usage usage;
    /* Of a module. */
    int64_t forward_host_ns, backward_host_ns;
    struct amount forward_exec_ns, backward_exec_ns;
};

struct portion {
    char *name;
    struct effort all;
    struct effort step; /* the mean of the typical steps; empty if there are none */
    int64_t startup_ns;
    size_t rank; /* its place among the phases, or among the modules by size */

    /* Of a module, which stands for its like layers and takes in the modules inside it. */
    char *class_name, *own_name, *outline, *label;
    char *largest; /* the layer that takes far more than its share; or NULL */
    struct portion *parent;
    int64_t depth, layer_count;
    struct map layers; /* a tally of GPU time */
};

/* Zeroed, they are empty. */
struct breakdown {
    struct map phases, modules, operators;
    int64_t steps; /* that `step` is the mean of; or 0 */
};

/* The figures of a step are those of the last trace that `gives_steps`. */
void breakdown_add(struct breakdown *breakdown, const struct study *study, bool gives_steps);
/* Puts phases in the order of a step, modules in that of their tree, and operators by GPU time. */
void breakdown_finish(struct breakdown *breakdown);
void breakdown_release(struct breakdown *breakdown);

#endif
