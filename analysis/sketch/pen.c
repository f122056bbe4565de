#include "analysis/sketch/pen.h"

#include "analysis/sketch/close_ups.h"
#include "analysis/sketch/tuning.h"

static struct stretch calls_around(const struct trace *trace, int64_t time_ns, int64_t count)
{
    int64_t middle = first_call_from(trace, time_ns);
    return (struct stretch){
        middle - count > trace->first_started ? trace->calls[middle - count].start_ns : 0,
        middle + count < trace->call_count ? trace->calls[middle + count].start_ns : INT64_MAX};
}

static int window_by_start(const void *left, const void *right)
{
    const struct window *a = left, *b = right;
    return descending(b->stretch.from_ns, a->stretch.from_ns);
}

static void add_window(struct pen *pen, struct stretch stretch, int64_t bars)
{
    pen->windows = make_room(pen->windows, pen->window_count, sizeof *pen->windows);
    struct window *window = &pen->windows[pen->window_count++];
    window->stretch = stretch;
    for (enum track_kind kind = 0; kind < TRACK_KIND_COUNT; kind++)
        window->bars_left[kind] = bars;
}

/* Gives how many of the bars that takes. */
static size_t open_on_steps(struct pen *pen, const struct study *study, size_t bars)
{
    struct close_ups close_ups = close_ups_choose(pen->sketch, study, (int64_t)bars);
    for (size_t i = 0; i < close_ups.count; i++)
        add_window(pen, close_ups.list[i].stretch, close_ups.list[i].bars + STRADDLING_BARS);
    free(close_ups.list);
    return (size_t)close_ups.bars;
}

/* A moment may hold millions of calls, so each of its ends gets a window. */
static void open_on_moments(struct pen *pen, const struct trace *trace, size_t bars)
{
    size_t count = 2 * pen->sketch->cue_count;
    for (size_t i = 0; i < count; i++) {
        struct stretch mark = pen->sketch->moments[i / 2].mark;
        int64_t bars_each = (int64_t)(bars / count);
        int64_t calls = least(bars_each / BARS_PER_CALL / 2, MOST_CALLS_AROUND);
        add_window(pen, calls_around(trace, i % 2 ? mark.to_ns : mark.from_ns, calls), bars_each);
    }
}

static void merge_windows(struct pen *pen)
{
    struct window *windows = pen->windows;
    size_t count = pen->window_count;
    pen->window_count = 0;
    sort_array(windows, count, sizeof *windows, window_by_start);
    for (size_t i = 0; i < count; i++) {
        struct window *last = pen->window_count ? &windows[pen->window_count - 1] : NULL;
        if (!last || !stretches_touch(last->stretch, windows[i].stretch)) {
            windows[pen->window_count++] = windows[i];
            continue;
        }
        last->stretch.to_ns = most(last->stretch.to_ns, windows[i].stretch.to_ns);
        for (enum track_kind kind = 0; kind < TRACK_KIND_COUNT; kind++)
            last->bars_left[kind] += windows[i].bars_left[kind];
    }
}

struct pen pen_start(struct sketch *sketch, const struct study *study, size_t bars)
{
    struct pen pen = {.sketch = sketch};
    if (bars == SIZE_MAX)
        return pen;
    /* Steps may take up to half. Of what they leave, half is for the moments, and half for the rest
     * of the run. */
    bars -= open_on_steps(&pen, study, bars / 2);
    open_on_moments(&pen, study->trace, bars / 2);
    merge_windows(&pen);
    pen.grid_count = (size_t)most(least((int64_t)(bars / 2 / sketch->track_count), MOST_BLOCKS), 1);
    pen.block_ns = (sketch->extent.to_ns - sketch->extent.from_ns) / (int64_t)pen.grid_count + 1;
    for (struct track *each = sketch->tracks; each < sketch->tracks + sketch->track_count; each++) {
        each->block_count = pen.grid_count + pen.window_count;
        each->blocks = allocate_array(each->block_count, sizeof *each->blocks);
    }
    return pen;
}

static size_t windows_ended_before(const struct pen *pen, int64_t time_ns)
{
    size_t low = 0;
    for (size_t high = pen->window_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (pen->windows[middle].stretch.to_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Things that overlap, as on a shared track, could all be long or near. Hence the counts. */
static bool earns_a_bar(struct pen *pen, struct track *track, struct stretch stretch, size_t next)
{
    if (next < pen->window_count && stretches_touch(pen->windows[next].stretch, stretch) &&
        pen->windows[next].bars_left[track->kind]-- > 0)
        return true;
    return stretch.to_ns - stretch.from_ns >= pen->block_ns && track->long_bars++ < pen->grid_count;
}

static void add_to_block(struct block *block, struct stretch stretch, enum ink ink,
                         int64_t blocked_ns)
{
    block->from_ns = block->count++ ? least(block->from_ns, stretch.from_ns) : stretch.from_ns;
    block->to_ns = most(block->to_ns, stretch.to_ns);
    add_capped(&block->inks_ns[INK_WAITING], blocked_ns);
    add_capped(&block->inks_ns[ink], stretch.to_ns - stretch.from_ns - blocked_ns);
}

struct bar *pen_put(struct pen *pen, struct track *track, struct stretch stretch, enum ink ink,
                    int64_t blocked_ns)
{
    struct sketch *sketch = pen->sketch;
    if (!stretches_touch(stretch, sketch->extent))
        return NULL;
    sketch->calls += track->kind == TRACK_THREAD;
    size_t next = windows_ended_before(pen, stretch.from_ns);
    if (pen->block_ns && !earns_a_bar(pen, track, stretch, next)) {
        /* Each window begins a new block, so that none reaches across one. */
        int64_t on_grid = or_zero(stretch.from_ns - sketch->extent.from_ns) / pen->block_ns;
        add_to_block(&track->blocks[(size_t)on_grid + next], stretch, ink, blocked_ns);
        sketch->summed_calls += track->kind == TRACK_THREAD;
        return NULL;
    }
    track->bars = make_room(track->bars, track->bar_count, sizeof *track->bars);
    struct bar *bar = &track->bars[track->bar_count++];
    *bar = (struct bar){.from_ns = stretch.from_ns,
                        .length_ns = stretch.to_ns - stretch.from_ns,
                        .blocked_ns = UNMEASURED,
                        .bytes = UNMEASURED};
    return bar;
}

static int bar_by_start(const void *left, const void *right)
{
    const struct bar *a = left, *b = right;
    int order = descending(b->from_ns, a->from_ns);
    return order ? order : descending(b->source, a->source);
}

void pen_finish(struct pen *pen)
{
    struct sketch *sketch = pen->sketch;
    for (struct track *each = sketch->tracks; each < sketch->tracks + sketch->track_count; each++)
        sort_array(each->bars, each->bar_count, sizeof *each->bars, bar_by_start);
    free(pen->windows);
}
