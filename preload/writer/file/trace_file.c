#include "preload/writer/file/trace_file.h"

#include "preload/base/io_thread.h"
#include "preload/base/origin.h"
#include "preload/base/tuning.h"
#include "preload/window/plan.h"
#include "preload/writer/file/descriptor.h"

#include <errno.h>
#include <stdatomic.h>

/* Enough to reach back past a whole buffer. */
#define MARK_COUNT (2 * FILE_BUFFER_BYTES / MARK_EVERY_BYTES)

static char buffer[FILE_BUFFER_BYTES];
static size_t buffered;
static int64_t written_bytes, draft_from;
static uint64_t calls;
static int error;
static atomic_bool is_open;
static _Atomic int64_t writing_since_ns;

/* Ends of recent rows, to one of which the file can be cut back. */
static struct mark {
    int64_t offset;
    uint64_t calls;
} marks[MARK_COUNT], cut;
static uint64_t mark_count;

static const struct mark *latest_mark(void)
{
    return &marks[(mark_count + MARK_COUNT - 1) % MARK_COUNT];
}

static void choose_cut(void)
{
    for (const struct mark *mark = marks; mark < marks + MARK_COUNT; mark++) {
        if (mark->offset > cut.offset && mark->offset + LAST_WORDS_BYTES <= written_bytes)
            cut = *mark;
    }
}

/* recording.c stops short of the cap, so it is met here only after rows of unusual length. */
static void write_buffer(void *unused)
{
    (void)unused;
    int64_t room = plan.max_bytes ? plan.max_bytes - written_bytes : INT64_MAX;
    error = descriptor_append(buffer, (size_t)min_ns((int64_t)buffered, room), &written_bytes);
    if (!error && (int64_t)buffered > room)
        error = EFBIG;
    if (error)
        choose_cut();
}

__attribute__((noinline)) bool trace_file_flush(void)
{
    if (buffered && !error) {
        writing_since_ns = now_ns();
        io_thread_run(write_buffer, NULL);
        writing_since_ns = 0;
    }
    buffered = 0;
    return !error;
}

static void open_and_write(void *unused)
{
    (void)unused;
    is_open = descriptor_open();
    if (is_open)
        trace_file_flush();
}

bool trace_file_open(void)
{
    writing_since_ns = now_ns();
    io_thread_run(open_and_write, NULL);
    return is_open;
}

static void find_name(void *unused)
{
    (void)unused;
    descriptor_find_name();
}

void trace_file_find_name(void)
{
    io_thread_run(find_name, NULL);
}

static void close_descriptor(void *unused)
{
    (void)unused;
    descriptor_close();
}

void trace_file_close(void)
{
    io_thread_run(close_descriptor, NULL);
}

void trace_file_append(const char *bytes, size_t length)
{
    for (size_t part; length; bytes += part, length -= part) {
        part = length < sizeof buffer ? length : sizeof buffer;
        trace_file_filled_to(mempcpy(trace_file_room(part), bytes, part));
    }
}

char *trace_file_room(size_t length)
{
    if (length > sizeof buffer - buffered)
        trace_file_flush();
    return buffer + buffered;
}

void trace_file_filled_to(const char *end)
{
    buffered = (size_t)(end - buffer);
}

int64_t trace_file_bytes(void)
{
    return written_bytes + (int64_t)buffered;
}

void trace_file_end_row(bool is_call)
{
    calls += is_call;
    if (!error && !draft_from && trace_file_bytes() >= latest_mark()->offset + MARK_EVERY_BYTES)
        marks[mark_count++ % MARK_COUNT] = (struct mark){trace_file_bytes(), calls};
    if (buffered > sizeof buffer / 2)
        trace_file_flush();
}

struct rewrite {
    int64_t offset;
    bool succeeded;
};

static void rewrite_end(void *data)
{
    struct rewrite *rewrite = data;
    rewrite->succeeded = descriptor_rewrite_end(rewrite->offset, buffer, buffered);
    buffered = 0;
}

static bool buffer_replaces_end(int64_t offset)
{
    struct rewrite rewrite = {.offset = offset};
    io_thread_run(rewrite_end, &rewrite);
    return rewrite.succeeded;
}

bool trace_file_begin_draft(void)
{
    draft_from = trace_file_flush() && descriptor_can_rewrite() ? written_bytes : 0;
    return draft_from;
}

void trace_file_withdraw_draft(void)
{
    if (draft_from && trace_file_flush() && buffer_replaces_end(draft_from))
        written_bytes = draft_from;
    draft_from = 0;
}

int trace_file_error(void)
{
    return error;
}

uint64_t trace_file_lost_calls(void)
{
    return calls - cut.calls;
}

bool trace_file_write_last_words(void (*write_rows)(void))
{
    buffered = 0;
    write_rows();
    return cut.offset && buffer_replaces_end(cut.offset);
}

bool trace_file_is_stalled(void)
{
    int64_t since_ns = writing_since_ns;
    return since_ns && now_ns() - since_ns > STALLED_WRITE_NS;
}

const char *trace_file_name(void)
{
    if (!is_open)
        return "the trace";
    const char *path = descriptor_path();
    size_t length = strlen(origin.folder);
    bool inside = length && strncmp(path, origin.folder, length) == 0 && path[length] == '/';
    return inside && path[length + 1] != '-' ? path + length + 1 : path;
}
