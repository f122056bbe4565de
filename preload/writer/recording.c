#include "preload/writer/recording.h"

#include "preload/base/message.h"
#include "preload/base/origin.h"
#include "preload/base/settings.h"
#include "preload/base/tuning.h"
#include "preload/timing/lanes.h"
#include "preload/window/plan.h"
#include "preload/window/window.h"
#include "preload/writer/file/trace_file.h"
#include "preload/writer/meta_rows.h"

unsigned recording_rows_owed;

static int holds;
static int64_t stop_ns = INT64_MAX;
/* The latest edge, and where this part began. */
static int64_t edge_ns, part_ns;
static bool has_stopped, has_refused_rows;

static void announce(const char *news)
{
    if (!settings.quiet)
        message("%s", news);
}

static uint64_t write_edge(const char *key, int64_t time_ns)
{
    /* A note can reach us a little late. */
    time_ns = max_ns(time_ns, part_ns);
    edge_ns = max_ns(edge_ns, time_ns);
    return meta_write_number(key, max_ns(time_ns - origin.monotonic_ns, 0));
}

bool recording_is_on(void)
{
    return !has_stopped && (holds > 0 || !plan_has_window());
}

/* With no window, the recording's start has a row only once its end needs one. */
static void write_close(int64_t time_ns)
{
    if (!plan_has_window() && trace_file_part == 1)
        write_edge(META_WINDOW_OPEN, origin.monotonic_ns);
    write_edge(META_WINDOW_CLOSE, time_ns);
}

static void stop(int64_t time_ns)
{
    window_bar(false);
    if (recording_is_on())
        write_close(time_ns);
    stop_ns = time_ns;
    has_stopped = true;
}

void recording_advance(int64_t time_ns)
{
    if (has_stopped || time_ns < stop_ns)
        return;
    stop(stop_ns);
    announce("recorded for SYNCPROF_DURATION; the program runs on");
}

static bool would_be_full_with(int64_t rows)
{
    int64_t owed_bytes = (rows + recording_rows_owed) * CAP_BYTES_PER_ROW + CAP_CLOSING_BYTES;
    return plan.max_bytes && trace_file_would_reach(plan.max_bytes - owed_bytes);
}

bool recording_is_nearly_full(void)
{
    return has_refused_rows || would_be_full_with(0);
}

bool recording_has_room_at(int64_t time_ns)
{
    return time_ns < stop_ns && !recording_is_nearly_full();
}

static bool goes_on_at(int64_t time_ns)
{
    recording_advance(time_ns);
    if (!has_stopped && recording_is_nearly_full()) {
        stop(time_ns);
        write_edge(META_MAX_SIZE_REACHED, time_ns);
        message("%s has reached SYNCPROF_MAX_SIZE; recording stops here and the program runs on",
                trace_file_name());
    }
    return time_ns < stop_ns;
}

bool recording_has_room_for(unsigned rows, int64_t time_ns)
{
    has_refused_rows |= would_be_full_with(rows);
    if (has_refused_rows)
        goes_on_at(time_ns);
    return !has_refused_rows;
}

bool recording_lets_in(int64_t time_ns)
{
    /* Ranges and clock reads from before the first CUDA call were kept in case. */
    return (window_openings || !plan_has_window()) && goes_on_at(time_ns);
}

void recording_note_hold(bool begins, int64_t time_ns)
{
    if (!goes_on_at(time_ns) || has_stopped)
        return;
    holds += begins ? 1 : -1;
    if (holds != (begins ? 1 : 0))
        return;
    uint64_t id = write_edge(begins ? META_WINDOW_OPEN : META_WINDOW_CLOSE, time_ns);
    if (plan.trigger.kind == TRIGGER_SIGNAL)
        announce(begins ? "recording" : "recording paused");
    else if (!window_openings && plan.duration_ns && !plan.every_ns)
        stop_ns = time_ns + plan.duration_ns;
    if (begins) {
        window_openings++;
        window_opening_id = id;
    }
}

int64_t recording_end_part(int64_t time_ns)
{
    time_ns = max_ns(time_ns, max_ns(edge_ns, part_ns));
    /* The sweep will come to the end of the duration, and the part must not outlast it. */
    if (recording_is_on()) {
        time_ns = min_ns(time_ns, stop_ns);
        write_close(time_ns);
    }
    return part_ns = time_ns;
}

void recording_begin_part(void)
{
    if (recording_is_on())
        write_edge(META_WINDOW_OPEN, part_ns);
}

void recording_finish(void)
{
    if (plan_has_window() && !window_openings)
        message("nothing was recorded, because the window%s%s never opened: %s",
                *plan.window ? " " : "", plan.window, window_why_never_open());
}
