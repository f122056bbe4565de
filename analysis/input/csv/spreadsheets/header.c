#include "analysis/input/csv/spreadsheets/header.h"

#include "analysis/input/csv/values.h"
#include "analysis/support/containers.h"

#include <ctype.h>
#include <inttypes.h>

#define SEPARATORS ",;\t|"
/* So that a large file of another kind is turned down at once. Blank lines are not counted. */
#define MAX_TITLE_LINES 100
#define MAX_TITLE_BYTES ((size_t)CSV_MAX_RECORD_MIB << 20)
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define WRITTEN_HEADER_START "id,kind,api"

static const enum trace_column required_columns[] = {COLUMN_KIND, COLUMN_NAME, COLUMN_START_NS,
                                                     COLUMN_API_NS};

/* Files that people mistake for a trace. */
static const struct {
    size_t offset;
    const char *magic, *cause;
} foreign_files[] = {
    {0, "PK\x03\x04", "the file is a workbook or a zip archive; save the trace as CSV"},
    {0, "\xD0\xCF\x11\xE0", "the file is a workbook; save the trace as CSV"},
    {0, "PAR1", "the file is Parquet; save the trace as CSV"},
    {0, "\x1F\x8B", "the file is compressed twice; unpack it with gunzip"},
    {0, "\x28\xB5\x2F\xFD", "the file is compressed with zstd; give `zstdcat`'s output as -"},
    {0, "\xFD\x37zXZ", "the file is compressed with xz; give `xzcat`'s output as -"},
    {4, "1AY&SY", "the file is compressed with bzip2; give `bzcat`'s output as -"},
    {257, "ustar", "the file is a tar archive; unpack it"},
};

/* The records passed over so far, each from the start of a line. */
struct titles {
    struct title {
        char *text;
        int64_t line;
    } each[MAX_TITLE_LINES];
    size_t count, bytes;
    const char *foreign_cause;
};

static bool has_same_letters(const char *text, const char *name)
{
    for (;; text++, name++) {
        text += strspn(text, " \t_-.");
        name += *name == '_';
        if (tolower((unsigned char)*text) != *name)
            return false;
        if (!*name)
            return true;
    }
}

static size_t find_column(const char *text)
{
    return find_word(text, strlen(text), column_names, COLUMN_COUNT);
}

/* Also takes `Start Ns` and `startNs`. */
static size_t find_respelled_column(const char *text)
{
    /* A program that takes the mark for text puts it inside the first cell's quotes. */
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    size_t length = strlen(text), column = 0;
    /* `_id` and `range_` are other columns. */
    if (!length || ispunct((unsigned char)*text) || ispunct((unsigned char)text[length - 1]))
        return COLUMN_COUNT;
    while (column < COLUMN_COUNT && !has_same_letters(text, column_names[column]))
        column++;
    return column;
}

/* The first required column that is not in a set of bits; or NULL. */
static const char *lacking_column(unsigned columns)
{
    for (size_t i = 0; i < COUNT_OF(required_columns); i++)
        if (!(columns & 1U << required_columns[i]))
            return column_names[required_columns[i]];
    return NULL;
}

static bool is_header(const struct cells *cells)
{
    unsigned columns = 0;
    for (size_t i = 0; i < cells->count; i++)
        columns |= 1U << find_respelled_column(cells->text[i]);
    return !lacking_column(columns);
}

static bool is_blank(const struct cells *cells)
{
    return cells_are_blank(cells, 0);
}

static bool is_written_row(const struct cells *cells)
{
    return cells->count == COLUMN_COUNT && is_kind(cells->text[COLUMN_KIND]);
}

/* Whether any separator gives cells that pass a test. That one is left set. */
static bool splits_into(bool (*test)(const struct cells *), struct cells *cells, const char *text)
{
    bool passed = false;
    for (const char *separator = SEPARATORS; *separator && !passed; separator++) {
        struct problem ignored;
        char *copy = copy_text(text);
        cells_set_separator(cells, *separator);
        passed = cells_split(cells, copy, 0, &ignored) && test(cells);
        free(copy);
    }
    return passed;
}

static const char *foreign_cause(const struct csv_record *first)
{
    for (size_t i = 0; i < COUNT_OF(foreign_files); i++) {
        size_t offset = foreign_files[i].offset, length = strlen(foreign_files[i].magic);
        if (first->length >= offset + length &&
            memcmp(first->text + offset, foreign_files[i].magic, length) == 0)
            return foreign_files[i].cause;
    }
    return NULL;
}

/* A NUL would hide the rest of the record, so it becomes a character of no meaning. */
static char *copy_record(const struct csv_record *record)
{
    char *text = memcpy(allocate_zeroed(record->length + 1), record->text, record->length);
    for (size_t i = 0; i < record->length; i++)
        if (!text[i])
            text[i] = '?';
    return text;
}

/* READ_OK if the next record is the header. */
static enum read_result pass_titles(struct titles *titles, struct csv *csv, struct cells *cells,
                                    struct problem *problem)
{
    while (titles->count < MAX_TITLE_LINES && titles->bytes <= MAX_TITLE_BYTES) {
        struct csv_record record;
        enum read_result result = csv_peek(csv, &record, problem);
        if (result != READ_OK)
            return result;
        if (record.line == 1)
            titles->foreign_cause = foreign_cause(&record);
        /* An archive may hold a trace's very text, and more than one. */
        if (titles->foreign_cause && memchr(record.text, '\0', record.length))
            break;
        char *text = copy_record(&record);
        if (!*text || splits_into(is_blank, cells, text)) {
            free(text);
        } else if (splits_into(is_header, cells, text)) {
            free(text);
            return READ_OK;
        } else {
            titles->each[titles->count++] = (struct title){text, record.line};
        }
        titles->bytes += csv_skip_line(csv);
    }
    return READ_END;
}

/* The columns that a line names, as bits, if it is plainly meant as a trace's header; else 0. */
static unsigned columns_meant(const char *text)
{
    bool starts_as_written = strncmp(text, WRITTEN_HEADER_START, strlen(WRITTEN_HEADER_START)) == 0;
    unsigned columns = 0;
    int words = 0, required = 0;
    while (*(text += strcspn(text, WORD_CHARACTERS "\r\n")) && !strchr("\r\n", *text)) {
        size_t length = strspn(text, WORD_CHARACTERS);
        size_t column = find_word(text, length, column_names, COLUMN_COUNT);
        columns |= column < COLUMN_COUNT ? 1U << column : 0;
        words++;
        text += length;
    }
    for (size_t i = 0; i < COUNT_OF(required_columns); i++)
        required += !!(columns & 1U << required_columns[i]);
    int known = __builtin_popcount(columns);
    bool has_enough = required + 1 >= (int)COUNT_OF(required_columns) || 2 * known >= COLUMN_COUNT;
    /* A report in CSV shares many names with a trace, among more of its own. */
    bool meant =
        starts_as_written || known + 1 >= COLUMN_COUNT || (has_enough && 2 * known > words);
    return meant ? columns : 0;
}

/* Sets the problem if the lines are what is left of a trace. */
static bool explain_damage(const struct titles *titles, const struct csv *csv, struct cells *cells,
                           struct problem *problem)
{
    for (const struct title *title = titles->each; title < titles->each + titles->count; title++) {
        unsigned columns = columns_meant(title->text);
        if (columns && lacking_column(columns))
            problem_set(problem, title->line, "the header has no column named %s",
                        lacking_column(columns));
        else if (columns)
            problem_set(problem, title->line,
                        "the header cannot be split into its names; check its quotes, and separate "
                        "at most %d cells by commas, semicolons or tabs",
                        MAX_CELLS);
        else if (splits_into(is_written_row, cells, title->text))
            problem_set(problem, title->line,
                        "a trace's row with no header above it; keep the header first when "
                        "sorting or filtering");
        else
            continue;
        return true;
    }
    if (csv_is_cut(csv) && titles->count <= 1) {
        problem_set(problem, 0, "the file is cut short before a whole header");
        return true;
    }
    return false;
}

static void explain_absence(const struct titles *titles, const struct csv *csv, struct cells *cells,
                            struct problem *problem)
{
    if (titles->foreign_cause)
        problem_set(problem, 0, "%s", titles->foreign_cause);
    else if (explain_damage(titles, csv, cells, problem))
        return;
    else if (!titles->count)
        problem_set(problem, 0, "the file is empty");
    else
        problem_set(problem, titles->each->line,
                    "not a syncprof trace: no header with the columns kind, name, start_ns and "
                    "api_ns in the first %d lines or %d MiB",
                    MAX_TITLE_LINES, CSV_MAX_RECORD_MIB);
    problem->no_trace = true;
}

/* Leaves alone the columns that have a place already. */
static bool place_columns(struct header *header, const struct cells *cells,
                          size_t (*find)(const char *), struct problem *problem)
{
    const struct header before = *header;
    for (size_t i = 0; i < cells->count; i++) {
        size_t column = find(cells->text[i]);
        if (column == COLUMN_COUNT || before.position[column] != ABSENT)
            continue;
        /* An index that is named after `id`, and stands beside it. */
        if (header->position[column] != ABSENT && (column != COLUMN_ID || header->position[column]))
            return FAIL(problem, header->line, "two columns are named %s", column_names[column]);
        header->position[column] = i;
    }
    return true;
}

static bool take_header(struct header *header, struct csv *csv, struct cells *cells,
                        struct problem *problem)
{
    struct csv_record record;
    if (csv_next(csv, &record, problem) != READ_OK)
        return false;
    if (strlen(record.text) != record.length)
        return FAIL(problem, record.line, "a NUL byte: the file is damaged");
    if (!cells_split(cells, record.text, record.line, problem))
        return false;
    *header = (struct header){.line = record.line, .cell_count = cells->count};
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        header->position[column] = ABSENT;
    for (size_t i = 0; i < cells->count; i++)
        if (*cells->text[i])
            header->named_count = i + 1;
    return place_columns(header, cells, find_column, problem) &&
           place_columns(header, cells, find_respelled_column, problem);
}

/* A sort can move the header down among the rows, which must not pass for its title. */
static bool check_titles(const struct titles *titles, const struct header *header,
                         struct cells *cells, struct problem *problem)
{
    for (const struct title *title = titles->each; title < titles->each + titles->count; title++) {
        struct problem ignored;
        if (cells_split(cells, title->text, 0, &ignored) && cells->count >= header->named_count &&
            is_kind(cells->text[header->position[COLUMN_KIND]]) && !cells_are_blank(cells, 1))
            return FAIL(problem, title->line,
                        "a row above the header, which is on line %" PRId64
                        "; keep the header first when sorting",
                        header->line);
    }
    return true;
}

bool header_read(struct header *header, struct csv *csv, struct cells *cells,
                 struct problem *problem)
{
    struct titles titles = {0};
    enum read_result result = pass_titles(&titles, csv, cells, problem);
    if (result == READ_END)
        explain_absence(&titles, csv, cells, problem);
    bool read = result == READ_OK && take_header(header, csv, cells, problem) &&
                check_titles(&titles, header, cells, problem);
    for (size_t i = 0; i < titles.count; i++)
        free(titles.each[i].text);
    return read;
}
