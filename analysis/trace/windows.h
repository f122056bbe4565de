/* The parts of a run that were recorded, when a window or a size cap left some out. */
#ifndef SYNCPROF_TRACE_WINDOWS_H
#define SYNCPROF_TRACE_WINDOWS_H

#include "analysis/input/row.h"
#include "analysis/support/map.h"
#include "analysis/support/spans.h"

#include <string.h>

struct trace;

/* Zero it to begin. */
struct windows {
    char *trigger;                           /* SYNCPROF_WINDOW, or NULL */
    int64_t delay_ns, duration_ns, every_ns; /* 0 if not set */
    int64_t max_bytes, keep_bytes;           /* likewise */
    bool reached_cap;
    struct part_count {
        int64_t first, last, count; /* 0 unless it was written in parts */
        bool goes_on;               /* in one that is not here */
    } parts;
    struct edges {
        int64_t *times_ns;
        size_t count;
    } openings, closings;
    /* From windows_finish. */
    struct spans open;
    int64_t recorded_ns;
    int64_t origin_ns; /* the process's, which tells each moment's time of day */
};

/* Takes any meta row. */
bool windows_add(struct windows *windows, const struct row *row, struct problem *problem);
void windows_finish(struct windows *windows, int64_t origin_ns, int64_t end_ns);
void windows_release(struct windows *windows);

static inline bool has_window_settings(const struct windows *windows)
{
    return windows->trigger || windows->delay_ns || windows->duration_ns;
}

/* Of Python's record(): its one window is all that it is about. */
static inline bool is_block(const struct windows *windows)
{
    return windows->trigger && strcmp(windows->trigger, WINDOW_OF_BLOCK) == 0 &&
           windows->openings.count;
}

static inline bool has_windows(const struct windows *windows)
{
    return has_window_settings(windows) || windows->openings.count;
}

static inline int64_t parts_missing_between(const struct part_count *parts)
{
    return parts->count ? or_zero(parts->last - parts->first + 1 - parts->count) : 0;
}

static inline bool lacks_parts(const struct windows *windows)
{
    const struct part_count *parts = &windows->parts;
    return parts->first > 1 || parts->goes_on || parts_missing_between(parts);
}

/* Of a moment of the trace, in nanoseconds since 1970; UNMEASURED if that is not known. */
static inline int64_t unix_time_ns(const struct windows *windows, int64_t time_ns)
{
    int64_t sum_ns = windows->origin_ns;
    if (sum_ns != UNMEASURED)
        add_capped(&sum_ns, or_zero(time_ns));
    return sum_ns;
}

/* Whether a clock, a person or the disk chose what was recorded, and not the program's own marks.
 */
bool windows_are_arbitrary(const struct windows *windows);
/* The settings, as in `range:step, delay 30.0 s`. The caller frees it. */
char *windows_describe(const struct windows *windows);
/* And as flags of `run`, each with a space before it. */
char *windows_flags(const struct windows *windows);

/* Each window lasts until the calls that began in it have returned; `with_work`, also until the
 * work that they issued has ended. */
struct spans windows_spans(const struct windows *windows, const struct trace *trace, int64_t end_ns,
                           bool with_work);

#endif
