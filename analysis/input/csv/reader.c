#include "analysis/input/csv/reader.h"

#include "analysis/input/csv/blocks.h"
#include "analysis/input/csv/spreadsheets/header.h"
#include "analysis/input/csv/spreadsheets/meta_value.h"
#include "analysis/support/containers.h"
#include "analysis/support/utf8.h"

#include <inttypes.h>

/* Those who want only the opening rows have had them by then. */
#define FIRST_LINE_IN_BLOCKS 100

struct reader {
    struct input *input;
    struct csv *csv;
    struct blocks *blocks; /* or NULL */
    struct cells cells;
    struct header header;
    size_t row_cells;   /* as in the first row; 0 before it */
    size_t index_cells; /* that start each row and that the header leaves out */
    struct notation notation;
    struct meta_value meta_value;
    bool format_seen, end_seen;
    int64_t latest_start_ns;
    int64_t cut_line;
};

struct reader *reader_open(struct input *input, struct problem *problem)
{
    struct reader *reader = allocate_zeroed(sizeof *reader);
    reader->input = input;
    cells_init(&reader->cells, ',');
    reader->csv = csv_open(input, problem);
    if (reader->csv && header_read(&reader->header, reader->csv, &reader->cells, problem))
        return reader;
    reader_blame(reader, problem);
    reader_close(reader);
    return NULL;
}

static void leave_blocks(struct reader *reader, bool to_blame)
{
    if (reader->blocks)
        blocks_close(reader->blocks, to_blame);
    reader->blocks = NULL;
}

void reader_close(struct reader *reader)
{
    leave_blocks(reader, false);
    if (reader->csv)
        csv_close(reader->csv);
    cells_release(&reader->cells);
    free(reader);
}

struct ending reader_ending(struct reader *reader)
{
    leave_blocks(reader, false);
    unsigned absent = 0;
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        absent |= (unsigned)(reader->header.position[column] == ABSENT) << column;
    return (struct ending){.is_cut = reader->cut_line || csv_is_cut(reader->csv),
                           .cut_line = reader->cut_line,
                           .header_line = reader->header.line,
                           .absent_columns = absent};
}

void reader_blame(struct reader *reader, struct problem *problem)
{
    leave_blocks(reader, true);
    input_blame(reader->input, problem);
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

static bool split(struct reader *reader, const struct csv_record *record, struct problem *problem)
{
    struct cells *cells = &reader->cells;
    if (strlen(record->text) != record->length)
        return FAIL(problem, record->line, "a NUL byte: the file is damaged");
    if (!cells_split(cells, record->text, record->line, problem))
        return false;
    /* A spreadsheet that expects another separator holds each row in one cell, and may quote it. */
    if (cells->count == 1 && strchr(cells->text[0], cells->separator))
        return cells_split(cells, cells->text[0], record->line, problem);
    return true;
}

/* Rows may all end in more or fewer separators than the header, or, from R, all have a name that
 * it lacks. The first row decides: one that differs from the others has had its cells shifted. */
static void fit_first_row(struct reader *reader)
{
    const struct header *header = &reader->header;
    const struct cells *cells = &reader->cells;
    reader->row_cells = cells->count < header->named_count ? header->cell_count : cells->count;
    if (cells->count <= header->cell_count)
        return;
    char *const *kind = &cells->text[header->position[COLUMN_KIND]];
    reader->index_cells = !is_kind(kind[0]) && is_kind(kind[1]);
}

static bool check_width(struct reader *reader, int64_t line, struct problem *problem)
{
    const struct cells *cells = &reader->cells;
    if (!reader->row_cells)
        fit_first_row(reader);
    size_t header_cells = reader->header.cell_count;
    if (cells->count == reader->row_cells &&
        cells_are_blank(cells, header_cells + reader->index_cells))
        return true;
    bool by_header = cells->count != header_cells;
    return FAIL(problem, line, "the row has %zu cells, but the %s has %zu", cells->count,
                by_header ? "header" : "first row", by_header ? header_cells : reader->row_cells);
}

static bool parse_cells(struct reader *reader, int64_t line, bool ascii, struct row *row,
                        struct problem *problem)
{
    char *const *text = reader->cells.text + reader->index_cells;
    const char *cells[COLUMN_COUNT];
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        size_t position = reader->header.position[column];
        cells[column] = position == ABSENT ? "" : text[position];
    }
    /* The bytes of a legacy code page do not say which one it is. */
    for (size_t column = 0; !ascii && column < COLUMN_COUNT; column++)
        if (!utf8_is_valid(cells[column]))
            return FAIL(problem, line,
                        "the text in %s is not UTF-8; save the file as \"CSV UTF-8\", or convert "
                        "it, as with `iconv -f cp1252 -t utf-8`",
                        column_names[column]);
    return row_parse(row, cells, &reader->notation, line, problem) &&
           (row->kind != KIND_META ||
            meta_value_restore(&reader->meta_value, row, &reader->notation, problem));
}

/*
 * A last line with no line feed is either cut or has been through an editor. Only the `end` row
 * can be trusted there, and only if its time has not lost digits: none may come after it.
 */
static bool is_whole_end(const struct reader *reader, const struct row *row)
{
    if (!row_is_meta(row, META_END))
        return false;
    if (reader->header.position[COLUMN_DETAIL] == ABSENT)
        return true;
    struct problem ignored;
    int64_t end_ns = UNMEASURED;
    return number_read(row->detail, &end_ns, "end", row->line, &ignored) &&
           end_ns >= reader->latest_start_ns;
}

static bool see_once(bool *seen, const struct row *row, struct problem *problem)
{
    if (*seen)
        return FAIL(problem, row->line, "a second %s row; give each trace as a file of its own",
                    row->name);
    *seen = true;
    return true;
}

static bool check_format(const struct row *row, struct problem *problem)
{
    int64_t format = UNMEASURED;
    if (!number_read(row->detail, &format, "format", row->line, problem))
        return false;
    if (format != UNMEASURED && format != TRACE_FORMAT_VERSION)
        return FAIL(problem, row->line,
                    "the trace has format %" PRId64 ", but this syncprof reads format %d%s", format,
                    TRACE_FORMAT_VERSION, format > TRACE_FORMAT_VERSION ? "; use a newer one" : "");
    return true;
}

static bool note_row(struct reader *reader, const struct row *row, struct problem *problem)
{
    if (row->kind != KIND_UNKNOWN && row->start_ns > reader->latest_start_ns)
        reader->latest_start_ns = row->start_ns;
    if (row_is_meta(row, META_FORMAT))
        return see_once(&reader->format_seen, row, problem) && check_format(row, problem);
    if (row_is_meta(row, META_END))
        return see_once(&reader->end_seen, row, problem);
    return true;
}

/* Tells a stray quote, which swallows the rows after it, from a cut in a cell of several lines. */
static bool swallows_rows(const struct reader *reader, const struct csv_record *record)
{
    size_t cells = 0; /* on this line, from the second on */
    for (size_t i = 0; i < record->length && cells < reader->header.named_count; i++) {
        if (record->text[i] == record->line_end)
            cells = 1;
        else if (cells && record->text[i] == reader->cells.separator)
            cells++;
    }
    return cells >= reader->header.named_count;
}

/* Reads a line in which the file ends, or gives READ_END if it is cut. */
static enum read_result read_last_line(struct reader *reader, const struct csv_record *record,
                                       struct row *row, struct problem *problem)
{
    bool swallows = swallows_rows(reader, record);
    bool is_split = split(reader, record, problem);
    if (is_split && cells_are_blank(&reader->cells, 0))
        return READ_END;
    if (!is_split && swallows)
        return READ_FAILED;

    bool is_short = !is_split || reader->cells.count < reader->header.named_count ||
                    reader->cells.count < reader->row_cells;
    if (!is_short && !csv_is_cut(reader->csv)) {
        const struct notation before = reader->notation;
        bool parsed = check_width(reader, record->line, problem) &&
                      parse_cells(reader, record->line, false, row, problem);
        if (reader->end_seen || (parsed && is_whole_end(reader, row)))
            return parsed ? READ_OK : READ_FAILED;
        reader->notation = before;
    }
    reader->cut_line = record->line;
    return READ_END;
}

static bool has_written_layout(const struct reader *reader, const struct csv_record *record)
{
    bool is_written = reader->cells.separator == ',' && record->line_end == '\n' &&
                      reader->row_cells == COLUMN_COUNT && !reader->index_cells;
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        is_written &= reader->header.position[column] == column;
    return is_written;
}

static enum read_result read_row(struct reader *reader, struct row *row, struct problem *problem)
{
    for (;;) {
        const struct entry *entry = reader->blocks ? blocks_next(reader->blocks) : NULL;
        if (entry && entry->is_row) {
            *row = entry->row;
            return READ_OK;
        }
        struct csv_record record = entry ? entry->record : (struct csv_record){0};
        enum read_result result = entry ? READ_OK : csv_next(reader->csv, &record, problem);
        if (result != READ_OK)
            return result;
        if (record.unterminated)
            return read_last_line(reader, &record, row, problem);
        if (!reader->blocks && reader->row_cells && record.line >= FIRST_LINE_IN_BLOCKS)
            reader->blocks = blocks_open(reader->input, reader->csv,
                                         has_written_layout(reader, &record), &reader->notation);
        bool ascii = is_ascii(record.text, record.length);
        if (!split(reader, &record, problem))
            return READ_FAILED;
        if (cells_are_blank(&reader->cells, 0))
            continue;
        bool parsed = check_width(reader, record.line, problem) &&
                      parse_cells(reader, record.line, ascii, row, problem);
        return parsed ? READ_OK : READ_FAILED;
    }
}

enum read_result reader_next(struct reader *reader, struct row *row, struct problem *problem)
{
    enum read_result result = read_row(reader, row, problem);
    if (result == READ_END)
        return notation_settle(&reader->notation, problem) ? READ_END : READ_FAILED;
    return result == READ_OK && note_row(reader, row, problem) ? READ_OK : READ_FAILED;
}
