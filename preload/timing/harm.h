/* Finds the work that events slow, and has thinning.h leave them out for as long as that lasts.
 * Writer only: the sweep calls these in time order.
 *
 * Each kernel is judged by itself. One in a chain of dependent launches goes untimed for a trial,
 * and stays so while that gains a tenth. One among more busy streams than connections goes untimed
 * until the crowd is gone, unless the streams are filled one after another or every kernel fills
 * its share of the GPU. */
#ifndef SYNCPROF_HARM_H
#define SYNCPROF_HARM_H

#include "preload/timing/row.h"

/* A call has put an operation on its lane. */
void harm_note_entry(struct row *operation);
/* A timed one has ended and been measured. `ready_ns` is the timer's. */
void harm_note_end(struct row *operation, int64_t ready_ns, int64_t end_ns);
/* A synchronize of a stream or a context has found its work done. */
void harm_note_drain(const struct row *synchronize);
/* Its record is to stand for another context. */
void harm_forget(const struct context *context);

#endif
