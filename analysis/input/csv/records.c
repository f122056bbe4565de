#include "analysis/input/csv/records.h"

#include "analysis/input/csv/spreadsheets/decoder.h"
#include "analysis/support/containers.h"

#include <ctype.h>

#define MAX_RECORD_BYTES ((size_t)CSV_MAX_RECORD_MIB << 20)

struct csv {
    struct decoder *decoder;
    char *buffer;
    size_t start, end, room;
    int64_t next_line;
    char line_end;
};

/* How far the next record reaches. */
struct extent {
    size_t bytes; /* with its line ending */
    int64_t lines;
    bool in_quotes, terminated;
};

/* Moves the unread bytes to the front, and appends a chunk. */
static enum read_result refill(struct csv *csv, int64_t line, struct problem *problem)
{
    csv->end -= csv->start;
    if (csv->start)
        memmove(csv->buffer, csv->buffer + csv->start, csv->end);
    csv->start = 0;
    if (csv->end + CHUNK_BYTES >= csv->room) {
        csv->room = 2 * (csv->end + CHUNK_BYTES);
        csv->buffer = realloc(csv->buffer, csv->room);
        if (!csv->buffer)
            memory_exhausted();
    }
    ssize_t added = decoder_read(csv->decoder, csv->buffer + csv->end, line, problem);
    if (added < 0)
        return READ_FAILED;
    csv->end += (size_t)added;
    return added ? READ_OK : READ_END;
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

/* Up to the first line ending outside quotes, the end of the file, or past the limit. */
static enum read_result measure(struct csv *csv, struct extent *extent, struct problem *problem)
{
    *extent = (struct extent){0};
    for (;;) {
        char *from = csv->buffer + csv->start + extent->bytes;
        char *end = csv->buffer + csv->end;
        char *line_end = memchr(from, csv->line_end, (size_t)(end - from));
        char *to = line_end ? line_end + 1 : end;
        extent->in_quotes ^= has_odd_quotes(from, to);
        extent->bytes += (size_t)(to - from);
        if (line_end) {
            extent->lines++;
            extent->terminated = !extent->in_quotes;
            if (extent->terminated)
                return READ_OK;
            continue;
        }
        if (extent->bytes > MAX_RECORD_BYTES)
            return READ_OK;
        enum read_result result = refill(csv, csv->next_line + extent->lines, problem);
        if (result != READ_OK)
            return result == READ_END && extent->bytes ? READ_OK : result;
    }
}

static struct csv_record record_of(const struct csv *csv, const struct extent *extent)
{
    struct csv_record record = {.text = csv->buffer + csv->start,
                                .length = extent->bytes - extent->terminated,
                                .line = csv->next_line,
                                .unterminated = !extent->terminated,
                                .line_end = csv->line_end};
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
    *record = record_of(csv, &extent);
    csv->start += extent.bytes;
    csv->next_line += extent.lines;
    record->text[record->length] = '\0';
    return READ_OK;
}

enum read_result csv_peek(struct csv *csv, struct csv_record *record, struct problem *problem)
{
    struct extent extent;
    enum read_result result = measure(csv, &extent, problem);
    if (result == READ_OK)
        *record = record_of(csv, &extent);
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
