/* The recording window: while it is shut, the hooks only pass calls on. Any thread.
 *
 * It is open while anything holds it: a range with the chosen name, or the one switch that the
 * clock, cudaProfilerStart or a signal works. Each hold leaves notes, from which the writer works
 * out when it was open; see writer/recording.h. */
#ifndef SYNCPROF_WINDOW_H
#define SYNCPROF_WINDOW_H

#include "preload/buffer/notes.h"

#include <stdatomic.h>

struct window_note {
    struct note note;
    bool opens;
};

/* The holds, less a great many once it is barred. */
extern _Atomic int64_t window_holds;
#define WINDOW_BAR (INT64_C(1) << 40)

/* Before the trace starts it counts as open, so that the first call starts it. */
static inline bool window_is_open(void)
{
    return atomic_load_explicit(&window_holds, memory_order_relaxed) > 0;
}

static inline bool window_is_barred(void)
{
    return atomic_load_explicit(&window_holds, memory_order_relaxed) < -WINDOW_BAR / 2;
}

/* The session, once. */
void window_start(void);

/* Whether a range of this name, opening now, is to hold it. */
bool window_wants_range(const char *name);
/* After the range's note has its time, and before its closing note has. */
void window_hold(void);
void window_let_go(void);

/* A recorded call began now. That shuts the window if its duration is over. */
void window_note_call(int64_t time_ns);

void window_profiler_started(void);
void window_profiler_stopped(void);

/* The writer, at each pass: ends the delay and a signal's duration, and times the bursts. */
void window_keep_time(int64_t time_ns);

/* Shuts it for good. With `counting`, the calls that it would have let in are counted. */
void window_bar(bool counting);
extern atomic_bool window_counts_missed_calls;
void window_count_missed_call(void);
uint64_t window_missed_calls(void);

/* For the user, when it has never been open. */
const char *window_why_never_open(void);

#endif
