#include "analysis/watch/follower.h"

#include "analysis/support/containers.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

const char *const state_names[STATE_COUNT] = {
    [STATE_WAITING] = "waiting", [STATE_STARTING] = "starting", [STATE_READING] = "reading",
    [STATE_RUNNING] = "running", [STATE_IDLE] = "idle",         [STATE_HUNG] = "hung",
    [STATE_ENDED] = "ended",     [STATE_DIED] = "died",         [STATE_CUT_SHORT] = "cut_short",
};

static bool is_on_this_host(const struct opening *opening)
{
    char host[HOST_NAME_MAX + 1] = "";
    return opening->process.host && opening->start_ticks != UNMEASURED &&
           gethostname(host, sizeof host - 1) == 0 && strcmp(host, opening->process.host) == 0;
}

/* A pid is used again, but not with the same start. */
static bool is_running(const struct opening *opening)
{
    enum {
        STATE_FIELD = 3,
        THREADS_FIELD = 20,
        START_FIELD = 22
    };
    char *path = format_text("/proc/%" PRId64 "/stat", opening->process.pid), line[1024] = "";
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return false;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    bool is_zombie = false;
    const char *at = strrchr(line, ')');
    for (int field = STATE_FIELD; at && (at = strchr(at + 1, ' ')); field++) {
        is_zombie |= field == STATE_FIELD && at[1] == 'Z';
        is_zombie &= field != THREADS_FIELD || strtol(at, NULL, 10) <= 1;
        if (field == START_FIELD)
            return !is_zombie && strtoll(at, NULL, 10) == opening->start_ticks;
    }
    return false;
}

void follower_probe(struct follower *follower)
{
    if (follower->presence == PRESENCE_UNKNOWN || follower->presence == PRESENCE_GONE)
        return;
    if (is_running(&follower->opening))
        follower->presence = PRESENCE_ALIVE;
    else if (follower->presence == PRESENCE_ALIVE)
        follower->presence = PRESENCE_GONE;
}

bool follower_init(struct follower *follower, const struct listed_file *file)
{
    *follower = (struct follower){.state = STATE_READING, .share = {NULL, UNMEASURED, UNMEASURED}};
    if (!opening_read(&follower->opening, file->path, &(struct problem){0}) ||
        !follower->opening.key || strcmp(follower->opening.key, file->opening.key) != 0) {
        opening_release(&follower->opening);
        return false;
    }
    feed_init(&follower->feed);
    follower->presence = is_on_this_host(&follower->opening) ? PRESENCE_UNSEEN : PRESENCE_UNKNOWN;
    follower_probe(follower);
    return true;
}

void follower_forget(struct follower *follower)
{
    int64_t room_bytes = follower->feed.room_bytes;
    tail_free(follower->tail);
    follower->tail = NULL;
    feed_release(&follower->feed);
    feed_init(&follower->feed);
    follower->feed.room_bytes = room_bytes;
    history_release(&follower->history);
    follower->part = follower->skipped_bytes = 0;
    follower->state = STATE_READING;
}

void follower_release(struct follower *follower)
{
    follower_forget(follower);
    opening_release(&follower->opening);
    free((void *)follower->files);
    free(follower->damage);
}

static int by_part(const void *left, const void *right)
{
    const struct listed_file *a = *(const struct listed_file *const *)left;
    const struct listed_file *b = *(const struct listed_file *const *)right;
    int order = descending(b->opening.part, a->opening.part);
    return order ? order : descending((int64_t)b->status.st_ino, (int64_t)a->status.st_ino);
}

/* A file server's clock may be off, so its word counts only within what was seen here. */
void follower_note_files(struct follower *follower, int64_t now_ns)
{
    sort_array((void *)follower->files, follower->file_count, sizeof(void *), by_part);
    const struct listed_file *last = follower->files[follower->file_count - 1];
    bool has_grown =
        last->opening.part != follower->heard_part || last->status.st_size != follower->heard_bytes;
    if (has_grown && follower->looked_ns && follower->presence == PRESENCE_UNSEEN)
        follower->presence = PRESENCE_UNKNOWN;
    if (has_grown)
        follower->heard_ns = least(most(modified_ns(last), follower->looked_ns), now_ns);
    follower->heard_part = last->opening.part;
    follower->heard_bytes = last->status.st_size;
    follower->looked_ns = now_ns;
}

bool follower_seems_alive(const struct follower *follower, int64_t now_ns)
{
    if (follower->presence == PRESENCE_ALIVE || follower->presence == PRESENCE_GONE)
        return follower->presence == PRESENCE_ALIVE;
    return now_ns - follower->heard_ns < follower->opening.period_ns + UNSEEN_SILENCE_NS;
}

static void note_damage(struct follower *follower, const char *path, const struct problem *problem)
{
    free(follower->damage);
    follower->damage = format_text("%s: %s", path, problem->cause);
    follower->damages++;
}

static void begin_file(struct follower *follower, const struct listed_file *file)
{
    /* An `end` row shows that the part before it was read through. */
    bool follows = follower->tail ? file->opening.part == follower->part + 1 &&
                                        follower->feed.end_ns != UNMEASURED
                                  : file->opening.part <= 1;
    if (!follows)
        feed_skip(&follower->feed);
    tail_free(follower->tail);
    follower->tail = tail_new();
    follower->part = file->opening.part;
    follower->inode = file->status.st_ino;
    feed_begin_file(&follower->feed);
}

/* The place in `files` of the one to read on in; `file_count` if its next part is yet to come. */
static size_t find_file(struct follower *follower)
{
    size_t later = 0;
    for (; follower->tail && later < follower->file_count; later++) {
        const struct listed_file *file = follower->files[later];
        if (file->opening.part > follower->part)
            break;
        if (file->opening.part < follower->part || file->status.st_ino != follower->inode ||
            file->status.st_size < tail_offset(follower->tail))
            continue;
        if (follower->feed.end_ns == UNMEASURED)
            return later;
    }
    /* The same process's trace in another file, as when it is copied in anew. */
    if (later == follower->file_count && follower->feed.end_ns == UNMEASURED) {
        follower_forget(follower);
        later = 0;
    }
    if (later < follower->file_count)
        begin_file(follower, follower->files[later]);
    return later;
}

enum manner {
    UNTIL_STRETCH,
    STRAIGHT_ON
};

/* As far as it was listed, so that an update does not chase the writer. Gives how much text it
 * read, and sets `is_behind` if it stopped short. */
static int64_t read_file(struct follower *follower, const struct listed_file *file,
                         int64_t most_bytes, enum manner manner)
{
    const char *path = file->path;
    struct feed *feed = &follower->feed;
    struct problem problem;
    struct tail_row next;
    int64_t before = tail_text_bytes(follower->tail);
    enum tail_result result = TAIL_ROW;
    if (!tail_open(follower->tail, path, file->status.st_size, &problem))
        result = access(path, F_OK) == 0 ? TAIL_UNREADABLE : TAIL_WAITS;
    follower->is_behind = false;
    while ((result == TAIL_ROW || result == TAIL_DAMAGED) && !follower->is_behind &&
           feed->end_ns == UNMEASURED) {
        result = tail_next(follower->tail, &next, &problem);
        if (result == TAIL_DAMAGED)
            note_damage(follower, path, &problem);
        else if (result == TAIL_ROW)
            feed_add(feed, &next);
        follower->is_behind =
            result != TAIL_WAITS &&
            (tail_text_bytes(follower->tail) - before >= most_bytes ||
             (manner == UNTIL_STRETCH && history_is_due(&follower->history, feed)));
    }
    if (result == TAIL_UNREADABLE)
        note_damage(follower, path, &problem);
    tail_close(follower->tail);
    return tail_text_bytes(follower->tail) - before;
}

static int64_t read_on(struct follower *follower, int64_t most_bytes, enum manner manner)
{
    int64_t bytes = 0;
    follower->is_behind = false;
    for (size_t at; !follower->is_behind && (at = find_file(follower)) < follower->file_count;) {
        const struct listed_file *file = follower->files[at];
        bytes += read_file(follower, file, most_bytes - bytes, manner);
        if (follower->is_behind || follower->feed.end_ns != UNMEASURED)
            continue;
        /* A part may lack its last rows for a moment after the next has begun, but no longer. */
        if (follower->files[follower->file_count - 1]->opening.part <= follower->part + 1)
            break;
        while (follower->files[at]->opening.part <= follower->part)
            at++;
        begin_file(follower, follower->files[at]);
    }
    return bytes;
}

int64_t follower_read(struct follower *follower, int64_t most_bytes)
{
    return read_on(follower, most_bytes, UNTIL_STRETCH);
}

int64_t follower_backlog(const struct follower *follower)
{
    if (!follower->is_behind)
        return 0;
    int64_t bytes = 0;
    for (size_t i = 0; i < follower->file_count; i++)
        if (follower->files[i]->opening.part >= follower->part)
            add_capped(&bytes, follower->files[i]->status.st_size);
    return tail_unpacked(follower->tail, bytes - tail_offset(follower->tail));
}

static void skip_ahead(struct follower *follower, size_t from)
{
    int64_t left_bytes = follower->feed.room_bytes - follower->feed.room_bytes / 4;
    size_t at = follower->file_count - 1;
    for (; at > from; at--) {
        int64_t bytes = tail_unpacked(follower->tail, follower->files[at]->status.st_size);
        if (bytes >= left_bytes)
            break;
        left_bytes -= bytes;
    }
    const struct listed_file *file = follower->files[at];
    for (size_t i = from; i < at; i++)
        follower->skipped_bytes += follower->files[i]->status.st_size;
    if (at > from) {
        follower->skipped_bytes -= tail_offset(follower->tail);
        begin_file(follower, file);
    }
    struct problem problem;
    int64_t introduction_bytes =
        least(INTRODUCTION_BYTES, follower->feed.room_bytes) - tail_text_bytes(follower->tail);
    /* Little would be gained, and a file's opening rows must not be missed. */
    if (tail_unpacked(follower->tail, file->status.st_size - tail_offset(follower->tail)) <=
        2 * (left_bytes + or_zero(introduction_bytes)))
        return;
    if (introduction_bytes > 0)
        read_file(follower, file, introduction_bytes, STRAIGHT_ON);
    int64_t offset = tail_offset(follower->tail);
    if (follower->feed.end_ns == UNMEASURED &&
        tail_open(follower->tail, file->path, file->status.st_size, &problem) &&
        tail_skip(follower->tail, left_bytes)) {
        follower->skipped_bytes += tail_offset(follower->tail) - offset;
        feed_skip(&follower->feed);
    }
    tail_close(follower->tail);
}

void follower_hurry(struct follower *follower)
{
    /* Its first rows show how well a file is packed. */
    read_on(follower, 1, STRAIGHT_ON);
    size_t at = follower->is_behind ? find_file(follower) : follower->file_count;
    if (at == follower->file_count)
        return;
    skip_ahead(follower, at);
    read_on(follower, 4 * follower->feed.room_bytes, STRAIGHT_ON);
}

static int64_t count_empty_bursts(const struct feed *feed)
{
    int64_t count = 0;
    for (size_t i = feed->window_count; feed->period_ns && i-- && !feed->windows[i].has_work;)
        count += feed->windows[i].to_ns != INT64_MAX;
    return count;
}

/* While the window is shut, work that ends has no row. Only a call of the last window that had work
 * can then show that the job is stuck. */
static bool is_hung(struct follower *follower, int64_t hang_ns)
{
    const struct feed *feed = &follower->feed;
    int64_t oldest_ns = 0, newest_ns = 0;
    if (!feed_pending_calls(feed, &oldest_ns, &newest_ns))
        return false;
    for (size_t i = feed->window_count; i-- && feed->windows[i].from_ns > newest_ns;)
        if (feed->windows[i].has_work)
            return false;
    follower->quiet_ns = follower->now_ns - most(oldest_ns, feed->work_end_ns);
    return follower->quiet_ns >= hang_ns;
}

static bool is_idle(struct follower *follower, int64_t hang_ns)
{
    const struct feed *feed = &follower->feed;
    int64_t opened_ns = feed->window_count ? feed->windows[feed->window_count - 1].from_ns : 0;
    follower->quiet_ns = follower->now_ns - feed->work_end_ns;
    /* A process that lives writes each burst's edges. */
    bool is_overdue = feed->period_ns && !feed->has_stopped &&
                      follower->presence != PRESENCE_ALIVE &&
                      follower->now_ns - feed->latest_ns >= feed->period_ns + hang_ns;
    return is_overdue ||
           (follower->empty_bursts >= EMPTY_BURSTS && follower->quiet_ns >= hang_ns) ||
           (feed_is_recording(feed) &&
            follower->now_ns - most(feed->work_end_ns, opened_ns) >= hang_ns);
}

static enum state state_of(struct follower *follower, int64_t now_ns, int64_t hang_ns)
{
    const struct feed *feed = &follower->feed;
    if (follower->is_behind)
        return STATE_READING;
    /* The program that it becomes may have a trace of its own. */
    if (feed->end_ns != UNMEASURED && feed->goes_by_exec && follower->presence == PRESENCE_ALIVE)
        return STATE_STARTING;
    if (feed->end_ns != UNMEASURED && !feed->has_next_part)
        return STATE_ENDED;
    if (feed->write_error)
        return STATE_CUT_SHORT;
    if (follower->presence != PRESENCE_UNKNOWN && !follower_seems_alive(follower, now_ns))
        return STATE_DIED;
    if (is_hung(follower, hang_ns))
        return STATE_HUNG;
    if (!follower_works(follower))
        return STATE_STARTING;
    return is_idle(follower, hang_ns) ? STATE_IDLE : STATE_RUNNING;
}

void follower_judge(struct follower *follower, int64_t now_ns, int64_t hang_ns)
{
    follower->now_ns = follower->feed.latest_ns + or_zero(now_ns - follower->heard_ns);
    follower->empty_bursts = count_empty_bursts(&follower->feed);
    follower->state = state_of(follower, now_ns, hang_ns);
}

bool follower_is_settling(const struct follower *follower)
{
    const struct feed *feed = &follower->feed;
    if (!feed->period_ns || !feed->window_count || follower->state != STATE_RUNNING)
        return false;
    int64_t closed_ns = feed->windows[feed->window_count - 1].to_ns;
    return closed_ns != INT64_MAX && follower->now_ns < closed_ns + SETTLING_NS;
}
