#include "preload/writer/csv.h"

#include "preload/base/clock.h"
#include "preload/base/origin.h"
#include "preload/writer/file/audience.h"
#include "preload/writer/file/block_files.h"
#include "preload/writer/file/trace_file.h"

#include <stdbool.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static enum trace_column current_column;
static int64_t counted_rows, pending_rows;
static bool cell_is_empty, row_is_call;

/* Commas, a separator, and the widest number. */
#define SHORT_ITEM_BYTES 64

/* Returns where a short item goes. Commas are always copied in full, since that needs no call. */
static char *begin_item(enum trace_column column, char separator)
{
    static const char commas[32] = ",,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,";
    _Static_assert(sizeof commas >= COLUMN_COUNT, "too few commas");
    char *end = trace_file_room(SHORT_ITEM_BYTES);
    memcpy(end, commas, sizeof commas);
    if (column != current_column)
        end += column - current_column;
    else if (!cell_is_empty && separator)
        *end++ = separator;
    current_column = column;
    cell_is_empty = false;
    return end;
}

static void move_to(enum trace_column column)
{
    trace_file_filled_to(begin_item(column, 0));
}

void csv_add_word(enum trace_column column, char separator, const char *word)
{
    trace_file_filled_to(begin_item(column, separator));
    trace_file_append(word, strlen(word));
}

static unsigned digits_in(uint64_t count)
{
    unsigned digits = 1;
    for (; count >= 10000; count /= 10000)
        digits += 4;
    return digits + (count >= 10) + (count >= 100) + (count >= 1000);
}

/* By hand and two digits at a time, since numbers are most of the writer's work. */
void csv_add_count(enum trace_column column, char separator, uint64_t count)
{
#define TEN_PAIRS(first)                                                                           \
    first "0" first "1" first "2" first "3" first "4" first "5" first "6" first "7" first          \
          "8" first "9"
    static const char pairs[] = TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3")
        TEN_PAIRS("4") TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8") TEN_PAIRS("9");
    char *start = begin_item(column, separator);
    char *end = start + digits_in(count);
    trace_file_filled_to(end);
    for (; count >= 10; count /= 100)
        memcpy(end -= 2, pairs + count % 100 * 2, 2);
    if (end != start)
        *start = (char)('0' + count);
}

void csv_count(enum trace_column column, uint64_t count)
{
    csv_add_count(column, 0, count);
}

void csv_number(enum trace_column column, int64_t number)
{
    if (number != UNKNOWN_NS)
        csv_count(column, (uint64_t)max_ns(number, 0));
}

void csv_time(enum trace_column column, int64_t monotonic_ns)
{
    if (monotonic_ns != UNKNOWN_NS)
        csv_number(column, monotonic_ns - origin.monotonic_ns);
}

/* The length of the well-formed UTF-8 character that starts here, or 0. */
static size_t character_length(const unsigned char *text)
{
    unsigned char lead = text[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    /* These rule out overlong forms, surrogates and anything past U+10FFFF. */
    unsigned least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < length; i++, least = 0x80, most = 0xbf) {
        if (text[i] < least || text[i] > most)
            return 0;
    }
    return length;
}

typedef void appender(const char *bytes, size_t length);

static void write_escaped(const char *text, appender *append)
{
    const char *unwritten = text;
    while (*text) {
        size_t length = character_length((const unsigned char *)text);
        if (length && *text != '"') {
            text += length;
            continue;
        }
        append(unwritten, (size_t)(text - unwritten));
        const char *replacement = length ? "\"\"" : REPLACEMENT_CHARACTER;
        append(replacement, strlen(replacement));
        unwritten = ++text;
    }
    append(unwritten, (size_t)(text - unwritten));
}

static void write_cell(const char *text, appender *append)
{
    /* Where semicolons or tabs split cells, an unquoted one could start a formula. */
    bool quoted = strpbrk(text, ",\"\r\n;\t");
    if (quoted)
        append("\"", 1);
    if (strchr(TRACE_GUARDED_FIRST_CHARACTERS, *text))
        append("'", 1);
    write_escaped(text, append);
    if (quoted)
        append("\"", 1);
}

void csv_text(enum trace_column column, const char *text)
{
    if (!text || !*text)
        return;
    move_to(column);
    write_cell(text, trace_file_append);
}

void csv_shorten(char *copy, size_t size, const char *text)
{
    const char *limit = copy + size - 1;
    while (*text) {
        size_t length = character_length((const unsigned char *)text);
        size_t written = length ? length : strlen(REPLACEMENT_CHARACTER);
        if (written > (size_t)(limit - copy))
            break;
        if (written == 1)
            *copy++ = *text;
        else
            copy = mempcpy(copy, length ? text : REPLACEMENT_CHARACTER, written);
        text += length ? length : 1;
    }
    *copy = '\0';
}

void csv_tags(unsigned tags)
{
    static const char *const names[] = {TRACE_TAGS(TRACE_TEXT)};
    for (int tag = 0; tags >> tag; tag++) {
        if (tags & (1U << tag))
            csv_add_word(COLUMN_TAGS, '|', names[tag]);
    }
}

void csv_detail_word(const char *key, const char *word)
{
    if (!word)
        return;
    csv_add_word(COLUMN_DETAIL, ' ', key);
    csv_add_word(COLUMN_DETAIL, '=', word);
}

void csv_detail_count(const char *key, uint64_t count)
{
    if (!count)
        return;
    csv_add_word(COLUMN_DETAIL, ' ', key);
    csv_add_count(COLUMN_DETAIL, '=', count);
}

void csv_detail_signed(const char *key, int64_t number)
{
    csv_detail_word(key, number < 0 ? "-" : "");
    csv_add_count(COLUMN_DETAIL, 0, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/* Not isalnum, which goes by the program's locale. */
static bool needs_no_encoding(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           strchr("-._~", c);
}

void csv_detail_text(const char *key, const char *text)
{
    static const char hex[] = "0123456789ABCDEF";
    csv_detail_word(key, "");
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if (needs_no_encoding(*text))
            trace_file_append(text, 1);
        else
            trace_file_append((char[]){'%', hex[byte >> 4], hex[byte & 15]}, 3);
    }
}

static char *prepared_end;

static void append_to_prepared(const char *bytes, size_t length)
{
    prepared_end = mempcpy(prepared_end, bytes, length);
}

void csv_prepare(char *cell, const char *text)
{
    prepared_end = cell;
    if (*text)
        write_cell(text, append_to_prepared);
    *prepared_end = '\0';
}

uint64_t csv_new_id(void)
{
    static uint64_t last_id;
    return ++last_id;
}

const char *csv_kind_name(enum trace_kind kind)
{
    static const char *const names[] = {TRACE_KINDS(TRACE_TEXT)};
    return names[kind];
}

int64_t csv_counted_rows(void)
{
    return counted_rows;
}

int64_t csv_final_rows(void)
{
    return counted_rows - pending_rows;
}

void csv_begin_row(uint64_t id, enum trace_kind kind)
{
    counted_rows += kind != KIND_META;
    pending_rows += kind == KIND_PENDING;
    if (row_audience != AUDIENCE_TRACE && kind != KIND_META)
        block_files_count_row(row_audience);
    row_is_call = kind < KIND_RANGE;
    csv_count(COLUMN_ID, id);
    csv_add_word(COLUMN_KIND, 0, csv_kind_name(kind));
}

void csv_end_row(void)
{
    char *end = begin_item(COLUMN_COUNT - 1, 0);
    *end++ = '\n';
    trace_file_filled_to(end);
    current_column = 0;
    cell_is_empty = true;
    trace_file_end_row(row_is_call);
}

void csv_header(void)
{
    static const char *const names[] = {TRACE_COLUMNS(TRACE_TEXT)};
    for (enum trace_column column = 0; column < COLUMN_COUNT; column++)
        csv_add_word(column, 0, names[column]);
    csv_end_row();
}
