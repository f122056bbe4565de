/* Gives each thread, stream and range of a trace its row of a sketch. */
#ifndef SYNCPROF_SKETCH_TRACKS_H
#define SYNCPROF_SKETCH_TRACKS_H

#include "analysis/sketch/hang.h"
#include "analysis/sketch/sketch.h"

/* Each is, or is a list of, the numbers of tracks. */
struct layout {
    uint8_t *of_thread, *of_lane, *of_range;
    uint8_t clocks;
    uint8_t activities;      /* if the trace has `host` rows */
    uint8_t first_gpu_range; /* add a range's own track to it */
};

/* Adds the tracks to the sketch. Some may stay empty. */
struct layout layout_make(struct sketch *sketch, const struct trace *trace,
                          const struct hang *hang);
void layout_release(struct layout *layout);

#endif
