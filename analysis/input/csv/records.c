#include "analysis/input/csv/records.h"

#include "analysis/input/csv/spreadsheets/decoder.h"
#include "analysis/support/containers.h"

#include <ctype.h>
#include <limits.h>

#define MAX_RECORD_BYTES ((size_t)CSV_MAX_RECORD_MIB << 20)

struct csv {
    struct decoder *decoder;
    char *buffer;
    size_t start, end, room;
    int64_t next_line;
    char line_end;
    bool has_failed; /* beyond the bytes that are held */
    struct problem failure;
};

/* How far the next record reaches. */
struct extent {
    size_t bytes; /* with its line ending */
    int64_t lines;
    bool in_quotes, terminated;
};

/* Gives 0 at the end and after a fault. */
static size_t read_chunk(struct csv *csv, char *to)
{
    ssize_t added = csv->has_failed ? -1 : decoder_read(csv->decoder, to, 1, &csv->failure);
    csv->has_failed = added < 0;
    return added < 0 ? 0 : (size_t)added;
}

static void reserve(struct csv *csv, size_t bytes)
{
    if (bytes < csv->room)
        return;
    csv->room = 2 * bytes;
    csv->buffer = resize_array(csv->buffer, csv->room, 1);
}

/* Moves the unread bytes to the front, and appends a chunk. */
static enum read_result refill(struct csv *csv, int64_t line, struct problem *problem)
{
    csv->end -= csv->start;
    if (csv->start)
        memmove(csv->buffer, csv->buffer + csv->start, csv->end);
    csv->start = 0;
    reserve(csv, csv->end + CHUNK_BYTES);
    size_t added = read_chunk(csv, csv->buffer + csv->end);
    csv->end += added;
    if (!csv->has_failed)
        return added ? READ_OK : READ_END;
    /* Only now is the line known, if the fault is on one. */
    *problem = csv->failure;
    problem->line = problem->line ? line : 0;
    return READ_FAILED;
}

/* Spreadsheets on a Mac may end lines in a carriage return alone. */
static char first_line_end(const char *text, const char *end)
{
    bool in_quotes = false, may_open = true; /* a title may have a quote for inches */
    for (; text < end && (in_quotes || (*text != '\r' && *text != '\n')); text++) {
        in_quotes ^= *text == '"' && (in_quotes || may_open);
        may_open = !isalnum((unsigned char)*text);
    }
    while (text < end && *text == '\r')
        text++;
    return text < end && *text != '\n' ? '\r' : '\n';
}

struct csv *csv_open(struct input *input, struct problem *problem)
{
    struct csv *csv = allocate_zeroed(sizeof *csv);
    csv->decoder = decoder_open(input);
    csv->next_line = 1;
    if (refill(csv, csv->next_line, problem) == READ_FAILED) {
        csv_close(csv);
        return NULL;
    }
    const size_t mark_bytes = strlen(BYTE_ORDER_MARK);
    while (csv->end - csv->start >= mark_bytes &&
           memcmp(csv->buffer + csv->start, BYTE_ORDER_MARK, mark_bytes) == 0)
        csv->start += mark_bytes;
    csv->line_end = first_line_end(csv->buffer + csv->start, csv->buffer + csv->end);
    return csv;
}

static bool has_odd_quotes(const char *from, const char *to)
{
    bool odd = false;
    for (; (from = memchr(from, '"', (size_t)(to - from))); from++)
        odd = !odd;
    return odd;
}

/* Goes on to the first line ending outside quotes, or else to `end`. */
static void extend(struct extent *extent, const char *text, const char *end, char line_end)
{
    for (const char *from = text + extent->bytes; from < end && !extent->terminated;) {
        const char *found = memchr(from, line_end, (size_t)(end - from));
        const char *to = found ? found + 1 : end;
        extent->in_quotes ^= has_odd_quotes(from, to);
        extent->bytes += (size_t)(to - from);
        extent->lines += found != NULL;
        extent->terminated = found && !extent->in_quotes;
        from = to;
    }
}

/* Up to the first line ending outside quotes, the end of the file, or past the limit. */
static enum read_result measure(struct csv *csv, struct extent *extent, struct problem *problem)
{
    *extent = (struct extent){0};
    for (;;) {
        extend(extent, csv->buffer + csv->start, csv->buffer + csv->end, csv->line_end);
        if (extent->terminated)
            return READ_OK;
        if (extent->bytes > MAX_RECORD_BYTES)
            return READ_OK;
        enum read_result result = refill(csv, csv->next_line + extent->lines, problem);
        if (result != READ_OK)
            return result == READ_END && extent->bytes ? READ_OK : result;
    }
}

static struct csv_records held_by(const struct csv *csv)
{
    return (struct csv_records){csv->buffer + csv->start, csv->buffer + csv->end, csv->next_line,
                                csv->line_end};
}

static struct csv_record record_of(struct csv_records records, const struct extent *extent)
{
    struct csv_record record = {.text = records.text,
                                .length = extent->bytes - extent->terminated,
                                .line = records.line,
                                .unterminated = !extent->terminated,
                                .line_end = records.line_end};
    while (record.length > 0 && record.text[record.length - 1] == '\r')
        record.length--;
    return record;
}

enum read_result csv_next(struct csv *csv, struct csv_record *record, struct problem *problem)
{
    struct extent extent;
    enum read_result result = measure(csv, &extent, problem);
    if (result != READ_OK)
        return result;
    if (!extent.terminated && extent.bytes > MAX_RECORD_BYTES) {
        problem_set(problem, csv->next_line,
                    "the row is longer than %d MiB, or has a quote that is never closed",
                    CSV_MAX_RECORD_MIB);
        return READ_FAILED;
    }
    *record = record_of(held_by(csv), &extent);
    csv->start += extent.bytes;
    csv->next_line += extent.lines;
    record->text[record->length] = '\0';
    return READ_OK;
}

/* Counts the line endings, and whether the quotes are odd, 16 bytes at a time. */
static struct extent extent_of(const char *text, size_t length, char line_end)
{
    typedef unsigned char vector __attribute__((vector_size(16)));
    struct extent extent = {0};
    while (length - extent.bytes >= sizeof(vector)) {
        vector quotes = {0}, lines = {0}, bytes;
        size_t turns = (length - extent.bytes) / sizeof bytes;
        for (turns = turns < UCHAR_MAX ? turns : UCHAR_MAX; turns; turns--) {
            memcpy(&bytes, text + extent.bytes, sizeof bytes);
            quotes ^= (vector)(bytes == '"');
            lines -= (vector)(bytes == (unsigned char)line_end);
            extent.bytes += sizeof bytes;
        }
        for (size_t i = 0; i < sizeof bytes; i++) {
            extent.in_quotes ^= quotes[i] & 1;
            extent.lines += lines[i];
        }
    }
    for (; extent.bytes < length; extent.bytes++) {
        extent.in_quotes ^= text[extent.bytes] == '"';
        extent.lines += text[extent.bytes] == line_end;
    }
    return extent;
}

struct csv_records csv_next_records(struct csv *csv, char *to, size_t room)
{
    struct csv_records records = {to, to, csv->next_line, csv->line_end};
    size_t length = csv->end - csv->start;
    if (length > room)
        return records;
    memcpy(to, csv->buffer + csv->start, length);
    for (size_t added = 1; added && length + CHUNK_BYTES <= room; length += added)
        added = read_chunk(csv, to + length);

    struct extent whole = extent_of(to, length, csv->line_end);
    while (whole.bytes && (whole.in_quotes || to[whole.bytes - 1] != csv->line_end)) {
        whole.in_quotes ^= to[--whole.bytes] == '"';
        whole.lines -= to[whole.bytes] == csv->line_end;
    }
    records.end += whole.bytes;
    csv->next_line += whole.lines;
    csv->start = 0;
    csv->end = length - whole.bytes;
    reserve(csv, csv->end);
    memcpy(csv->buffer, records.end, csv->end);
    return records;
}

struct csv_record csv_take_record(struct csv_records *records)
{
    struct extent extent = {0};
    extend(&extent, records->text, records->end, records->line_end);
    struct csv_record record = record_of(*records, &extent);
    records->text += extent.bytes;
    records->line += extent.lines;
    record.text[record.length] = '\0';
    return record;
}

enum read_result csv_peek(struct csv *csv, struct csv_record *record, struct problem *problem)
{
    struct extent extent;
    enum read_result result = measure(csv, &extent, problem);
    if (result == READ_OK)
        *record = record_of(held_by(csv), &extent);
    return result;
}

size_t csv_skip_line(struct csv *csv)
{
    const char *text = csv->buffer + csv->start;
    const char *line_end = memchr(text, csv->line_end, csv->end - csv->start);
    size_t bytes = line_end ? (size_t)(line_end + 1 - text) : csv->end - csv->start;
    csv->start += bytes;
    csv->next_line++;
    return bytes;
}

bool csv_is_cut(const struct csv *csv)
{
    return decoder_is_cut(csv->decoder);
}

void csv_close(struct csv *csv)
{
    decoder_close(csv->decoder);
    free(csv->buffer);
    free(csv);
}
