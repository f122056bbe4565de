/* The parts of a run that were recorded, when a window or a size cap left some out. */
#ifndef SYNCPROF_TRACE_WINDOWS_H
#define SYNCPROF_TRACE_WINDOWS_H

#include "analysis/input/row.h"
#include "analysis/support/map.h"
#include "analysis/support/spans.h"

struct trace;

/* Zero it to begin. */
struct windows {
    char *trigger;                 /* SYNCPROF_WINDOW, or NULL */
    int64_t delay_ns, duration_ns; /* 0 if not set */
    bool reached_cap;
    struct edges {
        int64_t *times_ns;
        size_t count;
    } openings, closings;
    /* From windows_finish. */
    struct spans open;
    int64_t recorded_ns;
};

/* Takes any meta row. */
bool windows_add(struct windows *windows, const struct row *row, struct problem *problem);
void windows_finish(struct windows *windows, int64_t end_ns);
void windows_release(struct windows *windows);

static inline bool has_windows(const struct windows *windows)
{
    return windows->trigger || windows->delay_ns || windows->duration_ns || windows->openings.count;
}

/* Whether a clock, a person or the disk chose what was recorded, and not the program's own marks.
 */
bool windows_are_arbitrary(const struct windows *windows);
/* The settings, as in `range:step, delay 30.0 s`. The caller frees it. */
char *windows_describe(const struct windows *windows);

/* Each window lasts until the calls that began in it have returned; `with_work`, also until the
 * work that they issued has ended. */
struct spans windows_spans(const struct windows *windows, const struct trace *trace, int64_t end_ns,
                           bool with_work);

#endif
