#include "analysis/watch/feed.h"

#include "analysis/support/containers.h"
#include "analysis/trace/call.h"
#include "analysis/watch/tuning.h"
#include "format/settings.h"

void feed_init(struct feed *feed)
{
    *feed = (struct feed){.room_bytes = LEAST_HELD_BYTES,
                          .work_start_ns = UNMEASURED,
                          .work_end_ns = UNMEASURED,
                          .end_ns = UNMEASURED};
}

void feed_release(struct feed *feed)
{
    free(feed->rows);
    free(feed->windows);
    free(feed->write_error);
    map_clear(&feed->facts, NULL);
    map_clear(&feed->pending, NULL);
    map_clear(&feed->drops, NULL);
}

/* Times within this can be added without a check. */
static int64_t sane_ns(int64_t time_ns)
{
    return up_to(time_ns, LARGEST_VALUE / 4);
}

static size_t room_for(size_t text_bytes)
{
    const size_t unit = sizeof(struct held_row);
    return unit + (text_bytes + unit - 1) / unit * unit;
}

const struct held_row *feed_next_row(const struct feed *feed, const struct held_row *row)
{
    size_t at = row ? (size_t)((const char *)row - feed->rows) + room_for(row->bytes) : 0;
    return at < feed->held_bytes ? (const struct held_row *)(feed->rows + at) : NULL;
}

static void copy_row(struct held_row *to, const struct tail_row *next)
{
    *to = (struct held_row){sane_ns(next->row.start_ns), (uint32_t)next->bytes,
                            row_is_about_range(&next->row)};
    memcpy(to + 1, next->text, next->bytes);
}

/* Lets a quarter of the room go at a time, so that each row is moved only a few times. */
static void let_oldest_go(struct feed *feed)
{
    size_t kept_bytes = (size_t)(feed->room_bytes - feed->room_bytes / 4), gone_bytes = 0;
    for (const struct held_row *row = NULL;
         feed->held_bytes - gone_bytes > kept_bytes && (row = feed_next_row(feed, row));) {
        feed->whole_from_ns = most(feed->whole_from_ns, row->start_ns + 1);
        gone_bytes += room_for(row->bytes);
    }
    feed->held_bytes -= gone_bytes;
    if (gone_bytes)
        memmove(feed->rows, feed->rows + gone_bytes, feed->held_bytes);
}

static void hold(struct feed *feed, const struct tail_row *next)
{
    size_t bytes = room_for(next->bytes);
    if ((int64_t)(feed->held_bytes + bytes) > feed->room_bytes)
        let_oldest_go(feed);
    int64_t needed = (int64_t)(feed->held_bytes + bytes),
            allocated = (int64_t)feed->allocated_bytes;
    if (needed > allocated || allocated > most(needed, feed->room_bytes)) {
        feed->allocated_bytes = (size_t)most(needed, least(2 * needed, feed->room_bytes));
        feed->rows = resize_array(feed->rows, feed->allocated_bytes, 1);
    }
    copy_row((struct held_row *)(feed->rows + feed->held_bytes), next);
    feed->held_bytes += bytes;
}

static struct window *last_window(const struct feed *feed)
{
    return feed->window_count ? &feed->windows[feed->window_count - 1] : NULL;
}

bool feed_is_recording(const struct feed *feed)
{
    return !feed->has_window || (feed->window_count && last_window(feed)->to_ns == INT64_MAX);
}

static void open_window(struct feed *feed, int64_t time_ns, bool is_guessed)
{
    struct window *last = last_window(feed);
    if (last && last->to_ns == INT64_MAX && last->is_guessed && feed->has_window)
        last->to_ns = most(feed->work_start_ns, last->from_ns) + 1;
    /* As where one part ends and the next begins. */
    if (last && last->to_ns >= time_ns) {
        last->to_ns = INT64_MAX;
        return;
    }
    if (last && feed->window_count == MOST_WINDOWS) {
        feed->window_count /= 2;
        memmove(feed->windows, feed->windows + feed->window_count,
                feed->window_count * sizeof *feed->windows);
    }
    feed->windows = make_room(feed->windows, feed->window_count, sizeof *feed->windows);
    feed->windows[feed->window_count++] =
        (struct window){time_ns, INT64_MAX, .is_guessed = is_guessed};
}

static int64_t number_in(const struct row *row)
{
    int64_t number = UNMEASURED;
    return row_read_number(row, row->detail, row->name, &number, &(struct problem){0})
               ? sane_ns(number)
               : 0;
}

static bool is_drop(const struct row *row)
{
    return strncmp(row->name, "dropped_", strlen("dropped_")) == 0 ||
           row_is_meta(row, META_UNMATCHED_RECORDS);
}

/* Such a row is about its file, or about a moment. */
static bool is_fact(const struct row *row)
{
    static const char *const others[] = {
        META_WINDOW_OPEN, META_WINDOW_CLOSE,  META_MAX_SIZE_REACHED, META_KEEP,
        META_PART,        META_WRITE_ERROR,   META_PADDING,          META_SELF_NS,
        META_GPU_COST_NS, META_WRITER_CPU_NS, META_ENDING,           META_ROWS,
        META_END};
    return row->kind == KIND_META && !is_drop(row) &&
           find_word(row->name, strlen(row->name), others, COUNT_OF(others)) == COUNT_OF(others);
}

static void add_fact(struct feed *feed, const struct tail_row *next)
{
    const struct row *row = &next->row;
    if (!is_fact(row))
        return;
    if (row_is_meta(row, META_EVERY_NS))
        feed->period_ns = number_in(row);
    if (row_is_meta(row, META_DURATION_NS))
        feed->duration_ns = number_in(row);
    if (row_is_meta(row, META_DELAY_NS))
        feed->delay_ns = number_in(row);
    feed->has_trigger |= row_is_meta(row, META_WINDOW);
    feed->has_window |= feed->has_trigger || feed->duration_ns || feed->period_ns || feed->delay_ns;
    /* Each part has the same again, under other ids. */
    const char *text = memchr(next->text, ',', next->bytes);
    size_t bytes = next->bytes - (size_t)(text - next->text);
    if (feed->fact_bytes >= MOST_FACT_BYTES || map_find(&feed->facts, text, bytes))
        return;
    memcpy(map_add(&feed->facts, text, bytes, bytes + 1), text, bytes);
    feed->fact_bytes += (int64_t)bytes;
}

static void note_drop(struct feed *feed, const struct row *row)
{
    size_t bytes = strnlen(row->name, TRACE_NAME_MAX);
    int64_t count = number_in(row);
    if (!count || map_count(&feed->drops) > TRACE_NAME_MAX)
        return;
    struct drop *drop = map_obtain(&feed->drops, row->name, bytes, sizeof *drop + bytes + 1);
    if (count != drop->count)
        *drop = (struct drop){count, feed->latest_ns};
    memcpy(drop + 1, row->name, bytes);
}

static void add_meta(struct feed *feed, const struct tail_row *next)
{
    const struct row *row = &next->row;
    add_fact(feed, next);
    if (row_is_meta(row, META_WINDOW_OPEN)) {
        feed->latest_ns = most(feed->latest_ns, number_in(row));
        open_window(feed, number_in(row), false);
    } else if (row_is_meta(row, META_WINDOW_CLOSE)) {
        feed->latest_ns = most(feed->latest_ns, number_in(row));
        if (feed->window_count && last_window(feed)->to_ns == INT64_MAX)
            last_window(feed)->to_ns = number_in(row);
    } else if (row_is_meta(row, META_END)) {
        feed->end_ns = number_in(row);
        feed->latest_ns = most(feed->latest_ns, feed->end_ns);
    } else if (row_is_meta(row, META_ENDING)) {
        feed->has_next_part = strcmp(row->detail, ENDING_NEXT_PART) == 0;
        feed->goes_by_exec = strcmp(row->detail, "exec") == 0;
    } else if (row_is_meta(row, META_WRITE_ERROR) && !feed->write_error) {
        feed->write_error = copy_text(row->detail);
    } else if (row_is_meta(row, META_MAX_SIZE_REACHED)) {
        feed->has_stopped = feed->has_window = true;
    } else if (is_drop(row)) {
        note_drop(feed, row);
    }
}

static void supersede(struct feed *feed, int64_t id)
{
    struct held_row *pending = map_find(&feed->pending, &id, sizeof id);
    if (pending)
        map_remove(&feed->pending, pending);
}

static void add_pending(struct feed *feed, const struct tail_row *next)
{
    int64_t id = row_detail_number(&next->row, DETAIL_OF);
    supersede(feed, id);
    if (id != UNMEASURED && map_count(&feed->pending) < MOST_PENDING)
        copy_row(map_add(&feed->pending, &id, sizeof id, room_for(next->bytes)), next);
    feed->latest_ns = most(feed->latest_ns, sane_ns(next->row.start_ns));
}

static void add_final(struct feed *feed, const struct tail_row *next)
{
    const struct row *row = &next->row;
    int64_t start_ns = sane_ns(row->start_ns);
    int64_t end_ns =
        most(start_ns + sane_ns(row->api_ns), sane_ns(row->gpu_start_ns) + sane_ns(row->exec_ns));
    bool is_work = (is_launch_kind(row->kind) || is_copy_kind(row->kind)) &&
                   !(row->tags & (TAG_FAILED | TAG_UNFINISHED));
    feed->latest_ns = most(feed->latest_ns, end_ns);
    if (feed->landing_rows) {
        feed->landing_rows--;
        feed->whole_from_ns = most(feed->whole_from_ns, end_ns + 1);
    }
    if (!feed->window_count && (!feed->has_window || (feed->skips && is_work)))
        open_window(feed, feed->whole_from_ns, feed->has_window);
    if (is_work) {
        feed->work_start_ns = most(feed->work_start_ns, start_ns);
        feed->work_end_ns = most(feed->work_end_ns, end_ns);
    }
    size_t after = feed->window_count;
    while (after && feed->windows[after - 1].from_ns > start_ns)
        after--;
    if (after) {
        feed->windows[after - 1].rows += start_ns < feed->windows[after - 1].to_ns;
        feed->windows[after - 1].has_work |= is_work;
    }
    supersede(feed, row->id);
    hold(feed, next);
}

void feed_add(struct feed *feed, const struct tail_row *next)
{
    if (next->row.kind == KIND_META)
        add_meta(feed, next);
    else if (next->row.kind == KIND_PENDING)
        add_pending(feed, next);
    else if (next->row.kind != KIND_UNKNOWN && next->row.start_ns != UNMEASURED)
        add_final(feed, next);
}

void feed_begin_file(struct feed *feed)
{
    feed->end_ns = UNMEASURED;
    feed->has_next_part = false;
}

void feed_skip(struct feed *feed)
{
    feed->held_bytes = feed->window_count = 0;
    feed->whole_from_ns = feed->latest_ns + 1;
    feed->landing_rows = LANDING_ROWS;
    feed->skips++;
    map_clear(&feed->pending, NULL);
}

bool feed_pending_calls(const struct feed *feed, int64_t *oldest_ns, int64_t *newest_ns)
{
    *oldest_ns = INT64_MAX;
    *newest_ns = UNMEASURED;
    for (const struct held_row *row = map_first(&feed->pending); row; row = map_next(row)) {
        if (!row->is_range) {
            *oldest_ns = least(*oldest_ns, row->start_ns);
            *newest_ns = most(*newest_ns, row->start_ns);
        }
    }
    return *newest_ns != UNMEASURED;
}
