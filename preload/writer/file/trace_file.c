#include "preload/writer/file/trace_file.h"

#include "format/trace_name.h"
#include "preload/base/cache_line.h"
#include "preload/base/io_thread.h"
#include "preload/base/origin.h"
#include "preload/base/tuning.h"
#include "preload/window/plan.h"
#include "preload/writer/file/audience.h"
#include "preload/writer/file/block_files.h"
#include "preload/writer/file/descriptor.h"
#include "preload/writer/file/gzip.h"
#include "preload/writer/file/kept_parts.h"

#include <errno.h>
#include <stdatomic.h>

/* Enough to reach back past a whole buffer. */
#define MARK_COUNT (2 * FILE_BUFFER_BYTES / MARK_EVERY_BYTES)

long trace_file_part = 1;

static char buffer[FILE_BUFFER_BYTES];
static size_t buffered, legible_from, row_from;
/* As on the disk: of this file, and of all the parts before it. */
static int64_t written_bytes, draft_from, earlier_bytes;
static uint64_t calls;
static int error;
static bool is_compressed;
static atomic_bool is_open;
static _Atomic int64_t writing_since_ns;

/* Ends of recent rows, to one of which the file can be cut back. In a compressed one they are ends
 * of members too. */
static struct mark {
    int64_t offset;
    uint64_t calls;
} marks[MARK_COUNT], cut;
static uint64_t mark_count;

static void mark_end(int64_t offset)
{
    const struct mark *latest = &marks[(mark_count + MARK_COUNT - 1) % MARK_COUNT];
    if (!error && !draft_from && offset >= latest->offset + MARK_EVERY_BYTES)
        marks[mark_count++ % MARK_COUNT] = (struct mark){offset, calls};
}

static void forget_marks(void)
{
    memset(marks, 0, sizeof marks);
    cut = (struct mark){.calls = calls};
}

static void choose_cut(void)
{
    int64_t needed_bytes = LAST_WORDS_BYTES + (is_compressed ? (int64_t)STORED_FRAME_BYTES : 0);
    for (const struct mark *mark = marks; mark < marks + MARK_COUNT; mark++) {
        if (mark->offset > cut.offset && mark->offset + needed_bytes <= written_bytes)
            cut = *mark;
    }
}

static struct bytes packed_buffer(void)
{
    struct bytes text = {buffer, buffered};
    return is_compressed ? gzip_pack(text, legible_from) : text;
}

/* recording.c stops short of the cap, so it is met here only after rows of unusual length. */
static int64_t room_under_cap(void)
{
    return plan.max_bytes ? plan.max_bytes - trace_file_written_bytes() : INT64_MAX;
}

static int make_room_for(int64_t bytes)
{
    return descriptor_is_in_parts() ? kept_parts_make_room(written_bytes + bytes) : 0;
}

static void append_buffer(void *ends_row)
{
    struct bytes bytes = packed_buffer();
    int64_t fitting = min_ns((int64_t)bytes.length, room_under_cap());
    error = make_room_for(fitting);
    if (!error)
        error = descriptor_append(bytes.start, (size_t)fitting, &written_bytes);
    if (!error && fitting < (int64_t)bytes.length)
        error = EFBIG;
    if (is_compressed && *(bool *)ends_row)
        mark_end(written_bytes);
}

static bool write_buffer(void (*job)(void *data), void *data)
{
    if (buffered && !error) {
        writing_since_ns = now_ns();
        io_thread_run(job, data);
        writing_since_ns = 0;
        if (error)
            choose_cut();
    }
    buffered = row_from = 0;
    legible_from = sizeof buffer;
    return !error;
}

__attribute__((noinline)) bool trace_file_flush(void)
{
    return write_buffer(append_buffer, &(bool){true});
}

static void open_and_write(void *data)
{
    void (**end_opening)(void) = data;
    is_open = descriptor_open();
    if (!is_open)
        return;
    is_compressed = trace_name_is_compressed(descriptor_title());
    if (is_compressed)
        forget_marks();
    (*end_opening)();
    trace_file_flush();
}

bool trace_file_open(void (*end_opening)(void))
{
    writing_since_ns = now_ns();
    io_thread_run(open_and_write, (void *)&end_opening);
    return is_open;
}

bool trace_file_end_part(void)
{
    if (!trace_file_flush())
        return false;
    trace_file_part++;
    audience_begin_part();
    trace_file_keep_legible();
    return true;
}

static void open_next_part(void *unused)
{
    (void)unused;
    struct bytes bytes = packed_buffer();
    int64_t length = (int64_t)bytes.length;
    error = length > room_under_cap() ? EFBIG : make_room_for(length);
    if (!error)
        error = descriptor_next_part(written_bytes, bytes.start, bytes.length);
    draft_from = 0;
    if (error)
        return;
    earlier_bytes += written_bytes;
    written_bytes = length;
    forget_marks();
    mark_end(written_bytes);
}

bool trace_file_open_part(void)
{
    return write_buffer(open_next_part, NULL);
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

/* Rows are laid out in the trace's buffer, even those that are not for it. */
SELDOM static void share_row(void)
{
    block_files_append(row_audience, buffer + row_from, buffered - row_from);
    if (!(row_audience & AUDIENCE_TRACE))
        buffered = row_from;
}

SELDOM static void write_in_mid_row(void)
{
    share_row();
    write_buffer(append_buffer, &(bool){!(row_audience & AUDIENCE_TRACE)});
}

char *trace_file_room(size_t length)
{
    if (length > sizeof buffer - buffered)
        write_in_mid_row();
    return buffer + buffered;
}

void trace_file_filled_to(const char *end)
{
    buffered = (size_t)(end - buffer);
}

int64_t trace_file_bytes(void)
{
    return trace_file_written_bytes() + (int64_t)buffered;
}

int64_t trace_file_written_bytes(void)
{
    return earlier_bytes + written_bytes;
}

bool trace_file_would_reach(int64_t bytes)
{
    if (is_compressed && trace_file_bytes() >= bytes && buffered >= SMALLEST_EARLY_MEMBER_BYTES &&
        trace_file_written_bytes() < bytes)
        trace_file_flush();
    return trace_file_bytes() >= bytes;
}

int64_t trace_file_part_bytes(void)
{
    if (error || !descriptor_is_in_parts() || !descriptor_can_rewrite())
        return 0;
    return written_bytes + (is_compressed ? 0 : (int64_t)buffered);
}

void trace_file_keep_legible(void)
{
    legible_from = buffered;
}

void trace_file_end_row(bool is_call)
{
    if (row_audience != AUDIENCE_TRACE)
        share_row();
    row_audience = usual_audience;
    row_from = buffered;
    calls += is_call;
    if (!is_compressed)
        mark_end(written_bytes + (int64_t)buffered);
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
    struct bytes bytes = packed_buffer();
    rewrite->succeeded = descriptor_rewrite_end(rewrite->offset, bytes.start, bytes.length);
    buffered = row_from = 0;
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
    buffered = row_from = 0;
    trace_file_keep_legible();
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
    const char *path = descriptor_title();
    size_t length = strlen(origin.folder);
    bool inside = length && strncmp(path, origin.folder, length) == 0 && path[length] == '/';
    return inside && path[length + 1] != '-' ? path + length + 1 : path;
}
