/* The totals and tables of a report, summed over its traces. A zeroed model is empty. */
#ifndef SYNCPROF_TABLES_MODEL_H
#define SYNCPROF_TABLES_MODEL_H

#include "analysis/tables/breakdown.h"
#include "analysis/tables/calls.h"
#include "analysis/tables/flame.h"
#include "analysis/tables/graphs.h"
#include "analysis/tables/idle.h"
#include "analysis/tables/kernels.h"
#include "analysis/tables/lines.h"
#include "analysis/tables/ranges.h"
#include "analysis/tables/sites.h"
#include "analysis/tables/timers.h"
#include "analysis/tables/totals.h"

struct model {
    struct wall wall;
    struct pace pace;   /* of the process whose steps the report gives */
    size_t workers;     /* the processes in `wall`, unless there are none */
    int64_t thinned_at; /* the launches and nodes that there were at the last kernels_thin */
    struct totals totals;
    struct map kernels;                           /* of struct kernel */
    struct map graphs;                            /* of struct graph_total */
    struct map calls, copies, waits, other_calls; /* of struct calls */
    struct map idle;                              /* of struct idle_total */
    struct map lines;                             /* of struct line_total */
    struct map sites;                             /* of struct site_total */
    struct map ranges;                            /* of struct range_total */
    struct map timers;                            /* of struct timer */
    struct flame flame;
    struct breakdown breakdown; /* added to by whoever chooses the steps */
};

/* A trace is added to each. They share nothing, so each may be on another thread. */
enum model_part {
    MODEL_KERNELS,
    MODEL_CALLS,
    MODEL_RANGES,
    MODEL_REST,
    MODEL_PART_COUNT
};

/* A process that never `works` the GPU is in the split only if no other does. */
void model_add(struct model *model, enum model_part part, const struct study *study, bool works);
void model_finish(struct model *model);
void model_release(struct model *model);

#endif
