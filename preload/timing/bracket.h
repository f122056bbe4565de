/* Decides whether one of the program's operations is timed, and puts the timer around it. The
 * program's threads. */
#ifndef SYNCPROF_BRACKET_H
#define SYNCPROF_BRACKET_H

#include "preload/buffer/call.h"
#include "preload/gpu/streams.h"

/* All zeros is a call that has no stream. */
struct bracket {
    CUstream handle;
    struct stream *stream;          /* NULL if the call puts nothing on it */
    CUevent start_event, end_event; /* the timer's */
    bool asked_about_capture;
};

/* Fills in the call's stream and context. Do this before bracket_plan. */
void bracket_find_stream(struct bracket *bracket, struct call_request *request, CUstream handle);
/* Decides whether the call is TIMED. Do this before publishing it. */
void bracket_plan(struct bracket *bracket, struct call *call);
/* Just before and just after the real call. Closing again moves the end to take in more work. */
void bracket_open(struct bracket *bracket, struct call *call);
void bracket_close(struct bracket *bracket, struct call *call, bool succeeded);

/* A gate went on some stream outside the recording window. Any thread. */
void bracket_note_unrecorded_gate(void);

/* Operations that should have been timed, and were not. Any thread. */
extern _Atomic uint64_t dropped_timings;

#endif
