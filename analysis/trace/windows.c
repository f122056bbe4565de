#include "analysis/trace/windows.h"

#include "analysis/support/units.h"
#include "analysis/trace/trace.h"
#include "format/settings.h"

#include <inttypes.h>

/* A call that saw the window open can begin this long after it has closed. */
#define LATE_CALL_NS MS

static void add_edge(struct edges *edges, int64_t time_ns)
{
    edges->times_ns = make_room(edges->times_ns, edges->count, sizeof *edges->times_ns);
    edges->times_ns[edges->count++] = time_ns;
}

static void add_part(struct part_count *parts, int64_t number)
{
    parts->first = parts->count++ ? least(parts->first, number) : number;
    parts->last = most(parts->last, number);
}

bool windows_add(struct windows *windows, const struct row *row, struct problem *problem)
{
    const struct {
        const char *key;
        int64_t *number;
        struct edges *edges;
    } times[] = {{META_DELAY_NS, .number = &windows->delay_ns},
                 {META_DURATION_NS, .number = &windows->duration_ns},
                 {META_EVERY_NS, .number = &windows->every_ns},
                 {META_WINDOW_OPEN, .edges = &windows->openings},
                 {META_WINDOW_CLOSE, .edges = &windows->closings}};
    windows->reached_cap |= row_is_meta(row, META_MAX_SIZE_REACHED);
    windows->parts.goes_on |=
        row_is_meta(row, META_ENDING) && strcmp(row->detail, ENDING_NEXT_PART) == 0;
    if (row_is_meta(row, META_PART)) {
        int64_t number = UNMEASURED;
        if (!row_read_number(row, row->detail, META_PART, &number, problem))
            return false;
        if (number < 1)
            return FAIL(problem, row->line, "the " META_PART " row has no number from 1 up");
        add_part(&windows->parts, number);
    }
    if (row_is_meta(row, META_MAX_SIZE))
        windows->max_bytes = or_zero(value_of_size(row->detail));
    if (row_is_meta(row, META_KEEP))
        windows->keep_bytes = or_zero(value_of_keep(row->detail));
    if (row_is_meta(row, META_WINDOW) && !windows->trigger && *row->detail)
        windows->trigger = copy_text(row->detail);
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        int64_t time_ns = UNMEASURED;
        if (!row_is_meta(row, times[i].key))
            continue;
        if (!row_read_number(row, row->detail, times[i].key, &time_ns, problem))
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

/* A part's end closes its window, and the next part opens it again at once. If that leaves one
 * window on the whole run, there were none. */
static void join_windows(struct windows *windows, int64_t end_ns)
{
    struct edges *openings = &windows->openings, *closings = &windows->closings;
    size_t opened = 0, closed = 0;
    for (size_t i = 0, j = 0; i < openings->count || j < closings->count;) {
        bool has_both = i < openings->count && j < closings->count;
        if (has_both && openings->times_ns[i] == closings->times_ns[j])
            i++, j++;
        else if (has_both ? openings->times_ns[i] < closings->times_ns[j] : i < openings->count)
            openings->times_ns[opened++] = openings->times_ns[i++];
        else
            closings->times_ns[closed++] = closings->times_ns[j++];
    }
    /* A window that lasts to the end is taken to hold the program's teardown. */
    if (closed && closings->times_ns[closed - 1] >= end_ns) {
        if (windows->parts.goes_on)
            closings->times_ns[closed - 1] = or_zero(end_ns - 1);
        else
            closed--;
    }
    if (opened == 1 && !closed && !*openings->times_ns && !has_window_settings(windows) &&
        !lacks_parts(windows))
        opened = 0;
    openings->count = opened;
    closings->count = closed;
}

void windows_finish(struct windows *windows, int64_t origin_ns, int64_t end_ns)
{
    windows->origin_ns = origin_ns;
    sort_array(windows->openings.times_ns, windows->openings.count, sizeof(int64_t),
               smallest_first);
    sort_array(windows->closings.times_ns, windows->closings.count, sizeof(int64_t),
               smallest_first);
    if (windows->parts.count)
        join_windows(windows, end_ns);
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
           lacks_parts(windows) ||
           (windows->trigger && strncmp(windows->trigger, "signal:", strlen("signal:")) == 0);
}

char *windows_describe(const struct windows *windows)
{
    char *text = copy_text(windows->trigger ? windows->trigger : "");
    if (windows->delay_ns)
        append_text(&text, "%sdelay %s", *text ? ", " : "", units_time(windows->delay_ns).text);
    if (windows->every_ns)
        append_text(&text, "%severy %s", *text ? ", " : "", units_time(windows->every_ns).text);
    if (windows->duration_ns)
        append_text(&text, "%sduration %s", *text ? ", " : "",
                    units_time(windows->duration_ns).text);
    if (!*text)
        append_text(&text, "none");
    return text;
}

/* `units` go from the largest down to 1. */
static void add_flag(char **text, const char *flag, int64_t value, const struct value_unit *units)
{
    while (value % units->size)
        units++;
    if (value > 0)
        append_text(text, " --%s %" PRId64 "%s", flag, value / units->size, units->name);
}

char *windows_flags(const struct windows *windows)
{
    static const struct value_unit times[] = {{"s", SECOND}, {"ms", MS}, {"ns", 1}};
    static const struct value_unit sizes[] = {{"G", 1 << 30}, {"M", 1 << 20}, {"", 1}};
    const char *trigger = is_block(windows) ? NULL : windows->trigger;
    char *text = trigger ? format_text(" --window '%s'", strpbrk(trigger, "'\n") ? "WHAT" : trigger)
                         : copy_text("");
    add_flag(&text, "delay", windows->delay_ns, times);
    add_flag(&text, "every", windows->every_ns, times);
    add_flag(&text, "duration", windows->duration_ns, times);
    add_flag(&text, "max-size", windows->max_bytes, sizes);
    add_flag(&text, "keep", windows->keep_bytes, sizes);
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
        int64_t closed_ns = closing_ns(windows, i, &closing, end_ns), to_ns = closed_ns;
        int64_t next_ns = i + 1 < openings->count ? openings->times_ns[i + 1] : INT64_MAX;
        for (; call < trace->call_count && trace->calls[call].start_ns < next_ns; call++) {
            const struct call *each = &trace->calls[call];
            /* A part has the rows of calls that were under way when the one before it ended. */
            if (windows->parts.count && each->start_ns - LATE_CALL_NS > closed_ns)
                continue;
            int64_t work_end_ns = with_work && is_on_gpu(each) ? gpu_end_ns(each) : 0;
            to_ns = most(to_ns, least(most(return_ns(each), work_end_ns), end_ns));
        }
        spans_add(&spans, openings->times_ns[i], to_ns);
    }
    return spans;
}
