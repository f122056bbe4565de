/* Fills a sketch's tracks from its trace. */
#ifndef SYNCPROF_SKETCH_DRAW_H
#define SYNCPROF_SKETCH_DRAW_H

#include "analysis/sketch/hang.h"
#include "analysis/sketch/sketch.h"

/* The extent and the moments must be set. `bars` is as for pen_start. */
void sketch_draw(struct sketch *sketch, const struct study *study, const struct hang *hang,
                 size_t bars);
/* Undoes that. */
void sketch_erase(struct sketch *sketch);

#endif
