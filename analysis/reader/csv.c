#include "analysis/reader/csv.h"

#include "analysis/support/containers.h"
#include "analysis/support/utf8.h"

#include <errno.h>
#include <limits.h>

#define MAX_RECORD_BYTES ((size_t)CSV_MAX_RECORD_MIB << 20)
/* Small enough to stay in the processor's cache between being read and being split. */
#define CHUNK_BYTES ((size_t)64 << 10)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct csv {
    FILE *file;
    char *buffer; /* pages past the longest record are never touched, so they cost nothing */
    size_t start, end;
    int64_t next_line;
    char *cells[CSV_MAX_CELLS];
};

/* Files that people mistake for a trace, by their first bytes. */
static const struct {
    const char *magic, *cause;
} foreign_files[] = {
    {"\xFF\xFE", "the file is UTF-16 or UTF-32; save it as UTF-8"},
    {"\xFE\xFF", "the file is UTF-16; save it as UTF-8"},
    {"\x1F\x8B", "the file is compressed; unpack it with gunzip"},
    {"PK\x03\x04", "the file is a workbook or a zip archive; save the trace as CSV"},
};

/* Moves the unread bytes to the front, and appends a chunk. */
static enum read_result refill(struct csv *csv, struct problem *problem)
{
    csv->end -= csv->start;
    if (csv->start)
        memmove(csv->buffer, csv->buffer + csv->start, csv->end);
    csv->start = 0;
    if (csv->end > MAX_RECORD_BYTES) {
        problem_set(problem, csv->next_line,
                    "the row is longer than %d MiB, or has a quote that is never closed",
                    CSV_MAX_RECORD_MIB);
        return READ_FAILED;
    }
    size_t added = fread(csv->buffer + csv->end, 1, CHUNK_BYTES, csv->file);
    if (ferror(csv->file)) {
        problem_set(problem, 0, "%s",
                    errno == EISDIR ? "this is a folder; name the traces in it" : strerror(errno));
        return READ_FAILED;
    }
    csv->end += added;
    return added ? READ_OK : READ_END;
}

static bool starts_with(const struct csv *csv, const char *prefix)
{
    return csv->end >= strlen(prefix) && memcmp(csv->buffer, prefix, strlen(prefix)) == 0;
}

static bool read_first_chunk(struct csv *csv, struct problem *problem)
{
    if (refill(csv, problem) == READ_FAILED)
        return false;
    for (size_t i = 0; i < COUNT_OF(foreign_files); i++)
        if (starts_with(csv, foreign_files[i].magic))
            return FAIL(problem, 0, "%s", foreign_files[i].cause);
    if (starts_with(csv, BYTE_ORDER_MARK))
        csv->start = strlen(BYTE_ORDER_MARK);
    return true;
}

struct csv *csv_open(const char *path, struct problem *problem)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        problem_set(problem, 0, "%s", strerror(errno));
        return NULL;
    }
    struct csv *csv = allocate_zeroed(sizeof *csv);
    csv->file = file;
    csv->buffer = malloc(MAX_RECORD_BYTES + CHUNK_BYTES + 1);
    if (!csv->buffer)
        memory_exhausted();
    csv->next_line = 1;
    if (read_first_chunk(csv, problem))
        return csv;
    csv_close(csv);
    return NULL;
}

void csv_close(struct csv *csv)
{
    fclose(csv->file);
    free(csv->buffer);
    free(csv);
}

static bool has_odd_quotes(const char *from, const char *to)
{
    bool odd = false;
    for (; (from = memchr(from, '"', (size_t)(to - from))); from++)
        odd = !odd;
    return odd;
}

/* Finds the next record: up to the first line feed outside quotes, or the end of the file. */
static enum read_result take_record(struct csv *csv, struct csv_record *record, char **text,
                                    size_t *length, struct problem *problem)
{
    size_t scanned = 0;
    int64_t lines = 0;
    bool in_quotes = false;
    for (;;) {
        char *from = csv->buffer + csv->start + scanned;
        char *end = csv->buffer + csv->end;
        char *line_feed = memchr(from, '\n', (size_t)(end - from));
        char *to = line_feed ? line_feed + 1 : end;
        in_quotes ^= has_odd_quotes(from, to);
        scanned += (size_t)(to - from);
        if (line_feed) {
            lines++;
            if (in_quotes)
                continue;
            *length = scanned - 1;
            break;
        }

        enum read_result result = refill(csv, problem);
        if (result == READ_OK)
            continue;
        if (result == READ_FAILED || scanned == 0)
            return result;
        /* Calling this a cut would silently drop every line that a stray quote swallowed. */
        if (in_quotes && lines > 0) {
            problem_set(problem, record->line, "a quote is never closed");
            return READ_FAILED;
        }
        record->unterminated = true;
        *length = scanned;
        break;
    }
    *text = csv->buffer + csv->start;
    csv->start += scanned;
    csv->next_line += lines;
    return READ_OK;
}

static bool is_ascii(const char *text, size_t length)
{
    uint64_t bits = 0;
    size_t i = 0;
    for (uint64_t word; i + sizeof word <= length; i += sizeof word) {
        memcpy(&word, text + i, sizeof word);
        bits |= word;
    }
    for (; i < length; i++)
        bits |= (unsigned char)text[i];
    return !(bits & UINT64_C(0x8080808080808080));
}

static bool check_encoding(const char *text, size_t length, int64_t line, struct problem *problem)
{
    if (strlen(text) != length)
        return FAIL(problem, line, "a NUL byte: the file is damaged, or is not UTF-8 text");
    if (!is_ascii(text, length) && !utf8_is_valid(text))
        return FAIL(problem, line, "the text is not UTF-8; save the file as UTF-8");
    return true;
}

/* Unquotes a cell in place. Gives what follows its closing quote, or NULL if it has none. */
static char *unquote(char *cell)
{
    char *to = cell;
    for (char *from = cell + 1; *from; *to++ = *from++) {
        if (*from == '"' && *++from != '"') {
            *to = '\0';
            return from;
        }
    }
    return NULL;
}

static bool split(char *cursor, struct csv_record *record, struct problem *problem)
{
    for (;; *cursor++ = '\0') {
        if (record->count == CSV_MAX_CELLS)
            return FAIL(problem, record->line, "the row has over %d cells", CSV_MAX_CELLS);
        while (*cursor == ' ')
            cursor++;
        char *cell = record->cells[record->count++] = cursor;
        if (*cursor == '"') {
            cursor = unquote(cursor);
            if (!cursor)
                return FAIL(problem, record->line, "a quote is never closed");
        } else {
            static const bool ends_cell[UCHAR_MAX + 1] = {
                [0] = 1, [','] = 1, ['"'] = 1, ['\r'] = 1};
            while (!ends_cell[(unsigned char)*cursor])
                cursor++;
            for (char *end = cursor; end > cell && end[-1] == ' ';)
                *--end = '\0';
        }
        if (!*cursor)
            return true;
        if (*cursor == '\r')
            return FAIL(problem, record->line, "a lone carriage return; end lines in LF or CRLF");
        if (*cursor != ',')
            return FAIL(problem, record->line,
                        "cell %zu is only partly quoted; cells must be separated by commas",
                        record->count);
    }
}

enum read_result csv_next(struct csv *csv, struct csv_record *record, struct problem *problem)
{
    *record = (struct csv_record){.cells = csv->cells, .line = csv->next_line};
    char *text = NULL;
    size_t length = 0;
    enum read_result result = take_record(csv, record, &text, &length, problem);
    if (result != READ_OK)
        return result;
    while (length > 0 && text[length - 1] == '\r')
        length--;
    text[length] = '\0';
    bool read = check_encoding(text, length, record->line, problem) && split(text, record, problem);
    return read ? READ_OK : READ_FAILED;
}
