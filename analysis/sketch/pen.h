/* Decides which things get a bar of their own, and sums the others into blocks. */
#ifndef SYNCPROF_SKETCH_PEN_H
#define SYNCPROF_SKETCH_PEN_H

#include "analysis/sketch/sketch.h"

struct pen {
    struct sketch *sketch;
    int64_t block_ns;  /* 0 if there is room for everything */
    size_t grid_count; /* how many blocks of that length the extent has */
    /* The stretches around the moments and over the close-ups, in order and apart. */
    struct window {
        struct stretch stretch;
        int64_t bars_left[TRACK_KIND_COUNT];
    } * windows;
    size_t window_count;
};

/* For about `bars` bars and blocks in all; SIZE_MAX for no blocks. The tracks must be there. */
struct pen pen_start(struct sketch *sketch, const struct study *study, size_t bars);

/* Gives the new bar, with only its times set; or NULL, if the thing is outside the sketch or went
 * into a block. Of its time, the first `blocked_ns` was waiting. */
struct bar *pen_put(struct pen *pen, struct track *track, struct stretch stretch, enum ink ink,
                    int64_t blocked_ns);
void pen_finish(struct pen *pen);

#endif
