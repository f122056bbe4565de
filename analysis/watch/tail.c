#include "analysis/watch/tail.h"

#include "analysis/input/csv/cells.h"
#include "analysis/input/csv/records.h"
#include "analysis/input/csv/values.h"
#include "analysis/support/containers.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#define WITH_COMMA(id, text) text ","
#define MEMBER_MAGIC "\x1F\x8B\x08"
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define READ_BYTES ((size_t)32 << 10)
#define MOST_ROW_BYTES ((size_t)CSV_MAX_RECORD_MIB << 20)

struct tail {
    int file;
    int64_t offset, size;
    bool is_gzip, has_members, has_header;
    bool seeks_member, seeks_row; /* after a skip or damage */
    int64_t member_offset;
    int64_t packed_bytes, text_bytes; /* of all that was read */
    z_stream stream;
    UT_string text;
    size_t start, scanned; /* of the next row in that, and how far it is known not to end */
    bool in_quotes;
};

struct tail *tail_new(void)
{
    struct tail *tail = allocate_zeroed(sizeof *tail);
    tail->file = -1;
    utstring_init(&tail->text);
    return tail;
}

void tail_free(struct tail *tail)
{
    if (!tail)
        return;
    tail_close(tail);
    if (tail->is_gzip)
        inflateEnd(&tail->stream);
    utstring_done(&tail->text);
    free(tail);
}

bool tail_open(struct tail *tail, const char *path, int64_t size, struct problem *problem)
{
    tail->file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    tail->size = size;
    return tail->file >= 0 || FAIL(problem, 0, "%s", strerror(errno));
}

void tail_close(struct tail *tail)
{
    if (tail->file >= 0)
        close(tail->file);
    tail->file = -1;
}

static void lose_place(struct tail *tail, int64_t offset)
{
    tail->offset = offset;
    tail->seeks_member = tail->is_gzip;
    tail->seeks_row = true;
    tail->start = tail->scanned = 0;
    tail->in_quotes = false;
    utstring_clear(&tail->text);
}

static void add_text(struct tail *tail, const char *text, size_t bytes, int64_t packed_bytes)
{
    UT_string *all = &tail->text;
    if (tail->start) {
        all->i -= tail->start;
        memmove(all->d, all->d + tail->start, all->i);
        tail->start = 0;
    }
    utstring_bincpy(all, text, bytes);
    tail->text_bytes += (int64_t)bytes;
    tail->packed_bytes += packed_bytes;
    tail->offset += packed_bytes;
}

/* The magic can occur by chance, and then what follows it soon fails to unpack. */
static enum tail_result seek_member(struct tail *tail, const char *chunk, size_t bytes)
{
    const size_t magic_bytes = strlen(MEMBER_MAGIC);
    const char *found = memmem(chunk, bytes, MEMBER_MAGIC, magic_bytes);
    if (bytes < magic_bytes)
        return TAIL_WAITS;
    tail->offset += found ? found - chunk : (int64_t)(bytes - magic_bytes + 1);
    tail->member_offset = tail->offset;
    tail->seeks_member = !found;
    inflateReset(&tail->stream);
    return TAIL_ROW;
}

static enum tail_result unpack(struct tail *tail, char *chunk, size_t bytes,
                               struct problem *problem)
{
    static char text[8 * READ_BYTES];
    z_stream *stream = &tail->stream;
    stream->next_in = (unsigned char *)chunk;
    stream->avail_in = (uInt)bytes;
    stream->next_out = (unsigned char *)text;
    stream->avail_out = sizeof text;
    int result = inflate(stream, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR)
        memory_exhausted();
    if (result == Z_BUF_ERROR)
        return TAIL_WAITS;
    if (result != Z_OK && result != Z_STREAM_END) {
        bool was_lost = tail->seeks_row;
        problem_set(problem, 0, "the gzip data is damaged (%s)",
                    stream->msg ? stream->msg : zError(result));
        lose_place(tail, was_lost ? tail->member_offset + 1 : tail->offset + 1);
        return !tail->has_header ? TAIL_NOT_OURS : was_lost ? TAIL_ROW : TAIL_DAMAGED;
    }
    add_text(tail, text, sizeof text - stream->avail_out, (int64_t)(bytes - stream->avail_in));
    if (result == Z_STREAM_END) {
        tail->has_members = true;
        tail->member_offset = tail->offset;
        inflateReset(stream);
    }
    return TAIL_ROW;
}

/* TAIL_ROW if it got further. */
static enum tail_result read_more(struct tail *tail, struct problem *problem)
{
    static char chunk[READ_BYTES];
    size_t wanted = (size_t)up_to(tail->size - tail->offset, sizeof chunk);
    ssize_t bytes = pread(tail->file, chunk, wanted, tail->offset);
    if (bytes < 0) {
        problem_set(problem, 0, "%s", strerror(errno));
        return TAIL_UNREADABLE;
    }
    if (!tail->offset && !tail->is_gzip && bytes && *chunk == *MEMBER_MAGIC) {
        tail->is_gzip = true;
        if (inflateInit2(&tail->stream, GZIP_WINDOW_BITS) != Z_OK)
            memory_exhausted();
    }
    if (tail->is_gzip)
        return tail->seeks_member ? seek_member(tail, chunk, (size_t)bytes)
                                  : unpack(tail, chunk, (size_t)bytes, problem);
    add_text(tail, chunk, (size_t)bytes, bytes);
    return bytes ? TAIL_ROW : TAIL_WAITS;
}

/* The length of the next row, if it is whole; or 0. Where a skip landed, quotes say nothing. */
static size_t measure(struct tail *tail)
{
    const char *row = utstring_body(&tail->text) + tail->start;
    const char *end = utstring_body(&tail->text) + utstring_len(&tail->text);
    for (const char *from = row + tail->scanned, *line_end;
         (line_end = memchr(from, '\n', (size_t)(end - from))); from = line_end + 1) {
        for (; (from = memchr(from, '"', (size_t)(line_end - from))); from++)
            tail->in_quotes = !tail->in_quotes;
        tail->scanned = (size_t)(line_end + 1 - row);
        if (tail->in_quotes && !tail->seeks_row)
            continue;
        size_t bytes = tail->scanned;
        tail->scanned = 0;
        tail->in_quotes = false;
        return bytes;
    }
    return 0;
}

static bool parse(struct tail_row *next, struct problem *problem)
{
    static struct cells cells;
    static struct notation notation;
    static UT_string copy;
    if (!cells.text) {
        cells_init(&cells, ',');
        utstring_init(&copy);
    }
    if (memchr(next->text, '\0', next->bytes))
        return FAIL(problem, 0, "a NUL byte: the file is damaged");
    utstring_clear(&copy);
    utstring_bincpy(&copy, next->text, next->bytes - 1);
    return cells_split(&cells, utstring_body(&copy), 0, problem) &&
           (cells.count == COLUMN_COUNT ||
            FAIL(problem, 0, "a row has %zu cells, not %d", cells.count, COLUMN_COUNT)) &&
           row_parse(&next->row, (const char *const *)cells.text, &notation, 0, problem);
}

/* False if what there is so far is not the library's header. */
static bool pass_header(struct tail *tail)
{
    char header[] = TRACE_COLUMNS(WITH_COMMA);
    const size_t bytes = strlen(header), held = utstring_len(&tail->text);
    header[bytes - 1] = '\n';
    if (memcmp(utstring_body(&tail->text), header, held < bytes ? held : bytes) != 0)
        return false;
    tail->has_header = held >= bytes;
    tail->start = tail->has_header ? bytes : 0;
    return true;
}

enum tail_result tail_next(struct tail *tail, struct tail_row *next, struct problem *problem)
{
    for (;;) {
        if (!tail->has_header && !pass_header(tail))
            return TAIL_NOT_OURS;
        next->text = utstring_body(&tail->text) + tail->start;
        next->bytes = tail->has_header ? measure(tail) : 0;
        tail->start += next->bytes;
        if (next->bytes && parse(next, problem)) {
            tail->seeks_row = false;
            return TAIL_ROW;
        }
        if (next->bytes && !tail->seeks_row)
            return TAIL_DAMAGED;
        if (next->bytes)
            continue;
        if (utstring_len(&tail->text) - tail->start > MOST_ROW_BYTES) {
            lose_place(tail, tail->offset);
            problem_set(problem, 0, "a row is longer than %d MiB", CSV_MAX_RECORD_MIB);
            return TAIL_DAMAGED;
        }
        enum tail_result result = read_more(tail, problem);
        if (result != TAIL_ROW)
            return result;
    }
}

int64_t tail_offset(const struct tail *tail)
{
    return tail->offset;
}

int64_t tail_text_bytes(const struct tail *tail)
{
    return tail->text_bytes;
}

int64_t tail_unpacked(const struct tail *tail, int64_t file_bytes)
{
    return tail->is_gzip ? scale(or_zero(file_bytes), tail->text_bytes, tail->packed_bytes)
                         : or_zero(file_bytes);
}

bool tail_skip(struct tail *tail, int64_t left_bytes)
{
    int64_t offset =
        tail->size -
        (tail->is_gzip ? scale(left_bytes, tail->packed_bytes, tail->text_bytes) : left_bytes);
    if (!tail->has_header || offset <= tail->offset || (tail->is_gzip && !tail->has_members))
        return false;
    lose_place(tail, offset);
    return true;
}
