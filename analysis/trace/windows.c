#include "analysis/trace/windows.h"

#include "analysis/audit/warnings.h"
#include "analysis/study/thresholds.h"
#include "analysis/support/units.h"
#include "analysis/trace/trace.h"

static void add_edge(struct edges *edges, int64_t time_ns)
{
    edges->times_ns = make_room(edges->times_ns, edges->count, sizeof *edges->times_ns);
    edges->times_ns[edges->count++] = time_ns;
}

bool windows_add(struct windows *windows, const struct row *row, struct problem *problem)
{
    const struct {
        const char *key;
        int64_t *number;
        struct edges *edges;
    } times[] = {{META_DELAY_NS, .number = &windows->delay_ns},
                 {META_DURATION_NS, .number = &windows->duration_ns},
                 {META_WINDOW_OPEN, .edges = &windows->openings},
                 {META_WINDOW_CLOSE, .edges = &windows->closings}};
    windows->reached_cap |= row_is_meta(row, META_MAX_SIZE_REACHED);
    if (row_is_meta(row, META_WINDOW) && !windows->trigger && *row->detail)
        windows->trigger = copy_text(row->detail);
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        int64_t time_ns = UNMEASURED;
        if (!row_is_meta(row, times[i].key))
            continue;
        if (!number_read(row->detail, &time_ns, times[i].key, row->line, problem))
            return false;
        if (time_ns == UNMEASURED)
            return FAIL(problem, row->line, "the %s row has no time", times[i].key);
        if (times[i].edges)
            add_edge(times[i].edges, time_ns);
        else
            *times[i].number = time_ns;
    }
    return true;
}

static int by_time(const void *left, const void *right)
{
    return descending(*(const int64_t *)right, *(const int64_t *)left);
}

/* The first closing from `*next` on that is not before the opening. With none, it stayed open. */
static int64_t closing_ns(const struct windows *windows, size_t opening, size_t *next,
                          int64_t end_ns)
{
    const struct edges *closings = &windows->closings;
    while (*next < closings->count &&
           closings->times_ns[*next] < windows->openings.times_ns[opening])
        ++*next;
    return *next < closings->count ? least(closings->times_ns[(*next)++], end_ns) : end_ns;
}

void windows_finish(struct windows *windows, int64_t end_ns)
{
    sort_array(windows->openings.times_ns, windows->openings.count, sizeof(int64_t), by_time);
    sort_array(windows->closings.times_ns, windows->closings.count, sizeof(int64_t), by_time);
    windows->open = windows_spans(windows, &(struct trace){0}, or_zero(end_ns), false);
    windows->recorded_ns =
        has_windows(windows) ? spans_within(&windows->open, 0, INT64_MAX) : end_ns;
}

void windows_release(struct windows *windows)
{
    spans_clear(&windows->open);
    free(windows->trigger);
    free(windows->openings.times_ns);
    free(windows->closings.times_ns);
}

bool windows_are_arbitrary(const struct windows *windows)
{
    return windows->reached_cap || windows->delay_ns || windows->duration_ns ||
           (windows->trigger && strncmp(windows->trigger, "signal:", strlen("signal:")) == 0);
}

char *windows_describe(const struct windows *windows)
{
    char *text = copy_text(windows->trigger ? windows->trigger : "");
    if (windows->delay_ns)
        append_text(&text, "%sdelay %s", *text ? ", " : "", units_time(windows->delay_ns).text);
    if (windows->duration_ns)
        append_text(&text, "%sduration %s", *text ? ", " : "",
                    units_time(windows->duration_ns).text);
    if (!*text)
        append_text(&text, "none");
    return text;
}

struct spans windows_spans(const struct windows *windows, const struct trace *trace, int64_t end_ns,
                           bool with_work)
{
    struct spans spans = {0};
    if (!has_windows(windows))
        spans_add(&spans, 0, end_ns);
    const struct edges *openings = &windows->openings;
    uint32_t call = trace->first_started;
    for (size_t i = 0, closing = 0; i < openings->count; i++) {
        int64_t to_ns = closing_ns(windows, i, &closing, end_ns);
        int64_t next_ns = i + 1 < openings->count ? openings->times_ns[i + 1] : INT64_MAX;
        for (; call < trace->call_count && trace->calls[call].start_ns < next_ns; call++) {
            const struct call *each = &trace->calls[call];
            int64_t work_end_ns = with_work && is_on_gpu(each) ? gpu_end_ns(each) : 0;
            to_ns = most(to_ns, least(most(return_ns(each), work_end_ns), end_ns));
        }
        spans_add(&spans, openings->times_ns[i], to_ns);
    }
    return spans;
}

/* Until a window's first work starts, only such work can make a call wait or that work queue. */
struct spans windows_inherited_work(const struct spans *recorded, const struct trace *trace,
                                    bool all_is_timed)
{
    struct spans busy = {0}, unexplained = {0};
    int64_t settled_until_ns = 0;
    EACH_CALL(trace, call) {
        int64_t opened_ns = spans_start_at(recorded, call->start_ns);
        /* On another stream, it shows only as a wait that the preload could not explain. */
        if (all_is_timed && (call->marks & GUESSED_WAIT) && call->kind == KIND_SYNC)
            spans_add(&unexplained, call->start_ns, call->start_ns + waited_ns(call));
        if (call->start_ns < settled_until_ns || !opened_ns)
            continue;
        if (waited_ns(call) > UNEXPLAINED_DELAY_NS)
            spans_add(&busy, opened_ns, call->start_ns + waited_ns(call));
        if (is_timed_work(call) && call->gpu_start_ns - return_ns(call) > UNEXPLAINED_DELAY_NS)
            spans_add(&busy, opened_ns, call->gpu_start_ns);
        if (is_work(call))
            settled_until_ns = spans_end_at(recorded, call->start_ns);
    }
    spans_merge(&busy, &unexplained);
    spans_clear(&unexplained);
    return busy;
}

void windows_warn(const struct windows *windows, const char *path, int64_t wall_ns,
                  struct map *warnings)
{
    if (!has_windows(windows))
        return;
    char *settings = windows_describe(windows);
    int64_t count = (int64_t)windows->openings.count;
    if (!count)
        warnings_add(warnings, WARNING_NEVER_OPENED, path, 1,
                     "nothing was recorded, because the window (%s) never opened%s%s", settings,
                     wall_ns == UNMEASURED ? "" : " in the run's ",
                     wall_ns == UNMEASURED ? "" : units_time(wall_ns).text);
    else if (windows->reached_cap)
        warnings_add(warnings, WARNING_MAX_SIZE, path, 1,
                     "recording stopped when the trace reached SYNCPROF_MAX_SIZE, so the figures "
                     "cover %s of the run's %s",
                     units_time(windows->recorded_ns).text, units_time(wall_ns).text);
    else
        warnings_add(warnings, WARNING_WINDOW, path, 1,
                     "the window (%s) opened %s, for %s of the run's %s; the figures cover "
                     "that, and the GPU work issued in it",
                     settings, units_times(count).text, units_time(windows->recorded_ns).text,
                     units_time(wall_ns).text);
    free(settings);
}
