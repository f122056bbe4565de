/* Gives each thread, stream and range of a trace its row of a sketch. */
#ifndef SYNCPROF_SKETCH_TRACKS_H
#define SYNCPROF_SKETCH_TRACKS_H

#include "analysis/sketch/hang.h"
#include "analysis/sketch/sketch.h"
#include "analysis/sketch/tuning.h"

/* Each is, or is a list of, the numbers of tracks. */
struct layout {
    uint8_t *of_thread, *of_lane, *of_range;
    uint8_t *node_rows; /* for each lane, how many tracks of nodes follow its own */
    uint8_t clocks;
    uint8_t activities;      /* if the trace has `host` rows */
    uint8_t first_gpu_range; /* add a range's own track to it */
};

/* Adds the tracks to the sketch. Some may stay empty. */
struct layout layout_make(struct sketch *sketch, const struct trace *trace,
                          const struct hang *hang);
/* The first of so many rows that is free for a node, or else the last. Nodes come in order. */
uint8_t node_row(int64_t ends_ns[MOST_BRANCH_TRACKS], uint8_t rows, const struct graph_node *node);
void layout_release(struct layout *layout);

#endif
