/* Finds our record of the stream that a call names. The program's threads. */
#ifndef SYNCPROF_STREAMS_H
#define SYNCPROF_STREAMS_H

#include "preload/gpu/contexts.h"
#include "preload/gpu/open_captures.h"

/* Also true if the driver cannot say: either way, nothing of ours may go on the stream. */
bool stream_is_capturing(CUstream handle);

/* `handle` is never 0: the caller has turned that into the default stream that it means.
 * NULL if the stream is invalid, or is capturing and has not been seen before. */
struct stream *stream_for(CUstream handle);

void stream_forget(CUstream handle);

/* Notes that an operation is about to go on the stream, and says what it will follow. */
enum stream_tail stream_begin_operation(struct stream *stream);
void stream_end_operation(struct stream *stream, enum stream_tail tail);

/* Something that we cannot time now holds streams that we cannot name. */
void streams_hold_all(void);

#endif
