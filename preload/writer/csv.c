#include "preload/writer/csv.h"

#include "preload/base/clock.h"
#include "preload/base/origin.h"
#include "preload/writer/trace_file.h"

#include <stdbool.h>
#include <string.h>

static enum trace_column current_column;
static bool cell_is_empty;

static void put(char character)
{
    trace_file_append(&character, 1);
}

static void move_to(enum trace_column column)
{
    static const char commas[] = ",,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,";
    _Static_assert(sizeof commas > COLUMN_COUNT, "too few commas");
    if (column == current_column)
        return;
    trace_file_append(commas, column - current_column);
    current_column = column;
    cell_is_empty = true;
}

static void add(enum trace_column column, char separator, const char *bytes, size_t length)
{
    move_to(column);
    if (!cell_is_empty && separator)
        put(separator);
    trace_file_append(bytes, length);
    cell_is_empty = false;
}

void csv_add_word(enum trace_column column, char separator, const char *word)
{
    add(column, separator, word, strlen(word));
}

/* By hand, since printf would take most of the writer's time. */
void csv_add_count(enum trace_column column, char separator, uint64_t count)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + count % 10);
    } while (count /= 10);
    add(column, separator, digits + first, sizeof digits - first);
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

static void put_escaped(const char *text)
{
    const char *unwritten = text;
    while (*text) {
        size_t length = character_length((const unsigned char *)text);
        if (length && *text != '"') {
            text += length;
            continue;
        }
        trace_file_append(unwritten, (size_t)(text - unwritten));
        const char *replacement = length ? "\"\"" : "\xef\xbf\xbd";
        trace_file_append(replacement, strlen(replacement));
        unwritten = ++text;
    }
    trace_file_append(unwritten, (size_t)(text - unwritten));
}

void csv_text(enum trace_column column, const char *text)
{
    if (!text || !*text)
        return;
    move_to(column);
    /* Where semicolons or tabs split cells, an unquoted one could start a formula. */
    bool quoted = strpbrk(text, ",\"\r\n;\t");
    if (quoted)
        put('"');
    if (strchr(TRACE_GUARDED_FIRST_CHARACTERS, *text))
        put('\'');
    put_escaped(text);
    if (quoted)
        put('"');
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

void csv_begin_row(uint64_t id, enum trace_kind kind)
{
    csv_count(COLUMN_ID, id);
    csv_add_word(COLUMN_KIND, 0, csv_kind_name(kind));
}

void csv_end_row(void)
{
    move_to(COLUMN_COUNT - 1);
    put('\n');
    current_column = 0;
    cell_is_empty = true;
    trace_file_end_row();
}

void csv_header(void)
{
    static const char *const names[] = {TRACE_COLUMNS(TRACE_TEXT)};
    for (enum trace_column column = 0; column < COLUMN_COUNT; column++)
        csv_add_word(column, 0, names[column]);
    csv_end_row();
}
