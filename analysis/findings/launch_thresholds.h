/* What launch_bound assumes of graphs and compilers.
 * docs/internals/advice.md has the measurements. */
#ifndef SYNCPROF_FINDINGS_LAUNCH_THRESHOLDS_H
#define SYNCPROF_FINDINGS_LAUNCH_THRESHOLDS_H

#include "analysis/support/measure.h"

/* A kernel's time takes in its start and drain, which a graph overlaps with its neighbours'. So a
 * node adds next to nothing. Older drivers and graphs that branch leave the second between two. */
#define NODE_GAP_NS 100
#define SLOW_NODE_GAP_NS 1000
/* Events can read a short kernel too long by this much. See docs/internals/accuracy.md. */
#define TIMING_ERROR_NS 300
/* Work whose time is only an upper bound takes no less than a short kernel. */
#define SHORT_NODE_NS 1500
/* Before each replay, torch.compile checks its guards and the graph's inputs and copies those. That
 * grows with the model and the host's speed, as the code that it replaces does. */
#define WRAPPER_PERCENT 7
#define SLOW_WRAPPER_PERCENT 15
#define LEAST_WRAPPER_NS (60 * US)
/* Once the model's Python no longer runs in between, a library's code around it can take this much
 * of its time. */
#define HASTENED_PERCENT 70
/* Between two launches of a model or an optimizer, less host time than this is their own Python. */
#define MODEL_CODE_NS (2 * MS)
/* Steps with fewer launches than this would share a graph, where nothing comes between them. */
#define SMALL_GRAPH_LAUNCHES 20

/* If a wait comes every few launches and they cost the host less than this of their GPU time, it is
 * the wait that starves the GPU. */
#define KEEPING_UP_PERCENT 150

/* A run of launches is fixed if this many of the steps have it, and is one of a few forms if the
 * second do. Beyond eight forms, torch.compile warns of the graphs that it keeps. */
#define FIXED_FORM_PERCENT 60
#define COMMON_FORM_PERCENT 8
#define RECURRING_FORM_COUNT 3
/* Libraries choose their kernels by shape, which changes a step's launches by less than this. */
#define UNEVEN_LAUNCHES_PERCENT 125
/* Shapes grow if this many steps have more blocks than the last, for each that has fewer. */
#define RISES_PER_FALL 3

/* A kind of launch is what the loop is about if it has this much of it. */
#define MAIN_PART_PERCENT 50
/* A compiled model still calls libraries for its products, so this many kernels are enough. */
#define COMPILED_PERCENT 15
/* One line with this much of the launches, and the waits between them, runs a library's loop. */
#define ONE_LINE_PERCENT 95
/* A forward and a backward pass are a graph each. More than this in a step are graph breaks. */
#define UNBROKEN_GRAPHS 3
/* Bounds that leave a step's time within this of each other are not worth a sentence. */
#define WIDE_RANGE_PERCENT 120

#endif
