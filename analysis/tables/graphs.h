/* The table of the graphs whose nodes are known: a map of struct graph_total, by what they hold. It
 * is another view of time that the other tables have by kernel and copy. */
#ifndef SYNCPROF_TABLES_GRAPHS_H
#define SYNCPROF_TABLES_GRAPHS_H

#include "analysis/support/amount.h"
#include "analysis/trace/trace.h"

struct graph_total {
    char *name, *symbol, *site, *label;
    int64_t count, instances;
    int64_t nodes;                           /* of a launch: the mean, once finished */
    struct amount span_ns, busy_ns, gaps_ns; /* the first is the sum of the others */
    int64_t traced_ns; /* the overhead of its later launches, where tracing slowed them */
    struct map holds;  /* a tally */
};

/* Of them all. */
int64_t graphs_traced_ns(const struct map *graphs);
void graphs_add(struct map *graphs, const struct trace *trace);
/* Sorts by span, largest first. */
void graphs_finish(struct map *graphs);
void graphs_release(struct map *graphs);

#endif
