/* Chooses the steps of a sketch that are drawn whole, call by call. */
#ifndef SYNCPROF_SKETCH_CLOSE_UPS_H
#define SYNCPROF_SKETCH_CLOSE_UPS_H

#include "analysis/sketch/sketch.h"

struct close_ups {
    struct close_up {
        struct stretch stretch;
        int64_t bars; /* about as many as it takes */
    } * list;
    size_t count;
    int64_t bars;
};

/* For no more than `bars` in all. The caller frees the list. */
struct close_ups close_ups_choose(const struct sketch *sketch, const struct study *study,
                                  int64_t bars);

#endif
