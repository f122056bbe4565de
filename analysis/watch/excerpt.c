#include "analysis/watch/excerpt.h"

#include "analysis/render/trace_csv.h"
#include "analysis/support/containers.h"

#include <inttypes.h>

#define EACH_HELD(feed, name)                                                                      \
    for (const struct held_row *(name) = NULL; ((name) = feed_next_row(feed, name));)

static bool holds(const struct extent *extent, const struct held_row *row)
{
    return row->start_ns >= extent->from_ns && row->start_ns < extent->to_ns;
}

/* From when on an extent's rows come to about so many bytes. */
static int64_t start_within(const struct feed *feed, const struct extent *extent, int64_t bytes)
{
    int64_t excess = -bytes, from_ns = extent->from_ns;
    EACH_HELD(feed, row)
        excess += holds(extent, row) ? row->bytes : 0;
    for (const struct held_row *row = NULL; excess > 0 && (row = feed_next_row(feed, row));) {
        if (holds(extent, row)) {
            excess -= row->bytes;
            from_ns = most(from_ns, row->start_ns + 1);
        }
    }
    return from_ns;
}

/* The last window with work in it before `after`, which may be the end of them all; or NULL. */
static const struct window *working_before(const struct feed *feed, size_t after)
{
    while (after && !feed->windows[after - 1].has_work)
        after--;
    return after ? &feed->windows[after - 1] : NULL;
}

/* One that is under way takes over only once it is long, or has pushed the one before it out. */
static const struct window *present_burst(const struct feed *feed, bool *is_unfinished)
{
    const struct window *last = working_before(feed, feed->window_count);
    if (!last || last->to_ns != INT64_MAX || feed->end_ns != UNMEASURED ||
        feed->work_start_ns - last->from_ns >= PRESENT_NS)
        return last;
    const struct window *before = working_before(feed, (size_t)(last - feed->windows));
    if (before && feed->whole_from_ns <= before->to_ns - (before->to_ns - before->from_ns) / 4)
        return before;
    *is_unfinished = true;
    return last;
}

struct extent excerpt_present(const struct feed *feed, int64_t step_ns)
{
    struct extent extent = {.burst_ns = UNMEASURED};
    const struct window *window = feed->period_ns ? present_burst(feed, &extent.is_unfinished)
                                                  : working_before(feed, feed->window_count);
    if (!window)
        return (struct extent){.burst_ns = UNMEASURED, .is_whole = !feed->whole_from_ns};
    /* All that was launched up to the last work to end has its rows, on that stream at least. */
    int64_t oldest_ns = 0, newest_ns = 0;
    bool is_over = window->to_ns != INT64_MAX && feed->has_window &&
                   !(feed_pending_calls(feed, &oldest_ns, &newest_ns) && oldest_ns < window->to_ns);
    extent.to_ns = is_over ? window->to_ns : least(window->to_ns, feed->work_start_ns + 1);
    extent.rows = is_over ? window->rows : 0;
    extent.burst_ns = feed->period_ns ? window->from_ns : UNMEASURED;
    extent.from_ns = most(feed->whole_from_ns, extent.burst_ns);
    bool is_brief_burst = feed->period_ns && extent.to_ns - extent.from_ns <= PRESENT_NS;
    if (!is_brief_burst && step_ns < extent.to_ns / PRESENT_STEPS) {
        int64_t brief_ns = most(start_within(feed, &extent, feed->room_bytes / PRESENT_ONE_PART_IN),
                                extent.to_ns - PRESENT_NS);
        int64_t from_ns = least(brief_ns, extent.to_ns - PRESENT_STEPS * step_ns);
        const struct held_row *first = feed_next_row(feed, NULL);
        /* What a program does before its first call would not make it longer by a row. */
        if (extent.from_ns || !first || from_ns > first->start_ns)
            extent.from_ns = most(extent.from_ns, from_ns);
    }
    extent.is_whole = !extent.from_ns && !feed->period_ns;
    return extent.from_ns < extent.to_ns ? extent : (struct extent){.burst_ns = UNMEASURED};
}

static struct row bare_row(enum trace_kind kind, const char *name)
{
    struct row row = {.kind = kind, .kind_text = kind_names[kind], .name = name};
    row.api = row.symbol = row.grid = row.block = row.site = row.detail = "";
    row.id = row.pid = row.tid = row.device = row.stream = row.range = row.bytes = UNMEASURED;
    row.start_ns = row.api_ns = row.self_ns = row.blocked_ns = UNMEASURED;
    row.queue_ns = row.exec_ns = row.gpu_start_ns = UNMEASURED;
    return row;
}

static void write_meta(FILE *out, const char *key, int64_t value)
{
    char detail[32];
    snprintf(detail, sizeof detail, "%" PRId64, value);
    struct row row = bare_row(KIND_META, key);
    row.detail = detail;
    write_trace_row(out, &row);
}

/* With a duration, the pipeline knows that a clock cut the steps at a window's edges. */
static void write_facts(FILE *out, const struct feed *feed, const struct extent *extent)
{
    write_trace_header(out);
    for (const char *fact = map_first(&feed->facts); fact; fact = map_next(fact))
        fputs(fact, out);
    if (!extent->is_whole && !feed->duration_ns)
        write_meta(out, META_DURATION_NS, most(extent->to_ns - extent->from_ns, 1));
}

static void write_rows(FILE *out, const struct feed *feed, const struct extent *extent)
{
    EACH_HELD(feed, row)
        if (holds(extent, row))
            fwrite_unlocked(text_of_held(row), 1, row->bytes, out);
}

/* The last is left open if it is, and `to_ns` is INT64_MAX. */
static void write_windows(FILE *out, const struct feed *feed, const struct extent *extent)
{
    for (size_t i = 0; i < feed->window_count; i++) {
        int64_t from_ns = most(feed->windows[i].from_ns, extent->from_ns);
        int64_t to_ns = least(feed->windows[i].to_ns, extent->to_ns);
        if (from_ns >= to_ns || (extent->is_whole && !feed->has_window && to_ns == INT64_MAX))
            continue;
        write_meta(out, META_WINDOW_OPEN, from_ns);
        if (to_ns != INT64_MAX)
            write_meta(out, META_WINDOW_CLOSE, to_ns);
    }
}

static void write_ending(FILE *out, const struct feed *feed, const struct extent *extent,
                         bool with_calls)
{
    for (const struct held_row *row = map_first(&feed->pending); row; row = map_next(row))
        if (row->is_range ? holds(extent, row) : with_calls)
            fwrite_unlocked(text_of_held(row), 1, row->bytes, out);
    for (const struct drop *drop = map_first(&feed->drops); drop; drop = map_next(drop))
        if (drop->since_ns >= extent->from_ns)
            write_meta(out, (const char *)(drop + 1), drop->count);
    if (feed->end_ns != UNMEASURED && !feed->has_next_part)
        write_meta(out, META_END, feed->end_ns);
}

static void write_stretches(FILE *out, const struct history *history, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        fwrite_unlocked(history->stretches[i].text, 1, history->stretches[i].bytes, out);
}

void excerpt_write_present(FILE *out, const struct feed *feed, const struct history *history,
                           const struct extent *present, int64_t context_until_ns)
{
    size_t context = 0;
    while (context < history->count && history->stretches[context].extent.to_ns <= context_until_ns)
        context++;
    struct extent extent = *present;
    if (extent.is_whole)
        extent.to_ns = INT64_MAX;
    write_facts(out, feed, present);
    write_stretches(out, history, context > CONTEXT_BURSTS ? context - CONTEXT_BURSTS : 0, context);
    write_windows(out, feed, &extent);
    /* Without the pending calls, what follows the last work would pass for idle time. */
    if (present->to_ns && (feed->end_ns == UNMEASURED || feed->has_next_part))
        extent.to_ns = present->to_ns;
    write_rows(out, feed, &extent);
    write_ending(out, feed, &extent, false);
}

void excerpt_write_hang(FILE *out, const struct feed *feed, const struct extent *present,
                        int64_t now_ns)
{
    struct extent extent = *present;
    const struct window *last = working_before(feed, feed->window_count);
    extent.from_ns = most(extent.from_ns, feed->whole_from_ns);
    /* A rank may have joined a collective while its window was shut. So one that has been shut
     * since its last work stays so, and the rank is not taken to be absent. */
    extent.to_ns = last ? last->to_ns : INT64_MAX;
    write_facts(out, feed, present);
    write_windows(out, feed, &extent);
    extent.to_ns = INT64_MAX;
    write_rows(out, feed, &extent);
    struct row silence = bare_row(KIND_HOST, "unknown");
    silence.start_ns = now_ns;
    write_trace_row(out, &silence);
    write_ending(out, feed, &extent, true);
}

static const struct extent *last_kept(const struct history *history)
{
    return history->count ? &history->stretches[history->count - 1].extent : NULL;
}

static bool is_kept_burst(const struct history *history, const struct extent *present)
{
    return history->count && present->burst_ns != UNMEASURED &&
           last_kept(history)->burst_ns == present->burst_ns;
}

/* The latest burst is given whole, since a finding may say how many steps it had. */
void excerpt_write_history(FILE *out, const struct feed *feed, const struct history *history,
                           const struct extent *present)
{
    bool has_whole =
        is_kept_burst(history, present) && present->from_ns <= last_kept(history)->from_ns;
    write_facts(out, feed, &(struct extent){.to_ns = STRETCH_EVERY_NS / 2});
    write_stretches(out, history, 0, history->count - has_whole);
    if (has_whole) {
        write_windows(out, feed, present);
        write_rows(out, feed, present);
    }
}

/* The time that history_add should have passed by now. */
static int64_t due_ns(const struct history *history, const struct feed *feed)
{
    const struct held_row *first = feed_next_row(feed, NULL);
    if (feed->landing_rows || !first)
        return 0;
    if (feed->period_ns) {
        const struct window *before =
            working_before(feed, feed->window_count - (feed->window_count > 0));
        return before ? before->from_ns + 1 : 0;
    }
    int64_t since_ns = history->passed_ns ? history->passed_ns : first->start_ns;
    return feed->work_start_ns - since_ns >= STRETCH_EVERY_NS ||
                   (!history->passed_ns && feed->whole_from_ns)
               ? feed->work_start_ns
               : 0;
}

bool history_is_due(const struct history *history, const struct feed *feed)
{
    return due_ns(history, feed) > history->passed_ns;
}

static void forget(struct history *history, size_t index)
{
    struct kept_stretch *stretch = &history->stretches[index];
    free(stretch->text);
    memmove(stretch, stretch + 1, (--history->count - index) * sizeof *stretch);
}

static struct kept_stretch cut_stretch(const struct feed *feed, struct extent extent,
                                       int64_t step_ns)
{
    int64_t steps_from_ns = extent.to_ns - scale(step_ns, STRETCH_STEPS, 1);
    int64_t brief_ns = start_within(feed, &extent, feed->room_bytes / STRETCH_ONE_PART_IN);
    if (!feed->period_ns)
        brief_ns = most(brief_ns, extent.to_ns - STRETCH_EVERY_NS / 2);
    extent.from_ns = most(least(brief_ns, steps_from_ns),
                          start_within(feed, &extent, feed->room_bytes / LONG_STRETCH_ONE_PART_IN));
    extent.is_whole = false;
    struct kept_stretch stretch = {.extent = extent};
    FILE *out = open_memstream(&stretch.text, &stretch.bytes);
    if (!out)
        memory_exhausted();
    write_windows(out, feed, &extent);
    write_rows(out, feed, &extent);
    if (fclose(out) != 0)
        memory_exhausted();
    return stretch;
}

enum addition history_add(struct history *history, const struct feed *feed,
                          const struct extent *present, int64_t step_ns)
{
    const struct extent *last = last_kept(history);
    bool is_due = feed->period_ns || history_is_due(history, feed);
    bool is_again = is_kept_burst(history, present);
    history->passed_ns = most(history->passed_ns, due_ns(history, feed));
    if (!is_due || !present->to_ns || present->is_unfinished ||
        (is_again && last->to_ns == present->to_ns && last->rows == present->rows))
        return ADDED_NOTHING;
    struct extent extent = *present;
    if (last && !is_again) {
        /* Long steps make a long stretch, which must still stand apart from the one before. */
        int64_t apart_ns = feed->period_ns ? 0 : scale(step_ns, STRETCH_STEPS + 2, 1);
        if (extent.to_ns - apart_ns <= last->to_ns)
            return ADDED_NOTHING;
        extent.from_ns = most(extent.from_ns, last->to_ns);
    }
    history->passed_ns = most(history->passed_ns, present->burst_ns + 1);
    bool is_sure = !feed->period_ns || (step_ns && history->count >= CONTEXT_BURSTS);
    struct kept_stretch stretch = cut_stretch(feed, extent, is_sure ? step_ns : extent.to_ns);
    if (is_again) {
        stretch.is_pinned = history->stretches[history->count - 1].is_pinned;
        forget(history, history->count - 1);
    }
    history->stretches[history->count++] = stretch;
    size_t spare = 0;
    while (spare + 1 < history->count && history->stretches[spare].is_pinned)
        spare++;
    if (history->count > MOST_STRETCHES)
        forget(history, spare);
    return is_again ? ADDED_AGAIN : ADDED_NEW;
}

static void pin(struct history *history, int64_t time_ns, size_t before)
{
    size_t at = 0;
    while (at < history->count && history->stretches[at].extent.to_ns <= time_ns)
        at++;
    for (size_t i = 0; time_ns != UNMEASURED && i < history->count; i++)
        history->stretches[i].is_pinned |= i <= at && i + before >= at;
}

void history_pin(struct history *history, int64_t from_ns, int64_t to_ns)
{
    for (size_t i = 0; i < history->count; i++)
        history->stretches[i].is_pinned = false;
    pin(history, from_ns, STRETCHES_BEFORE_SLOWDOWN);
    pin(history, to_ns, 1);
}

void history_release(struct history *history)
{
    while (history->count)
        forget(history, 0);
    history->passed_ns = 0;
}
