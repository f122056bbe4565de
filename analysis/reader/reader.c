#include "analysis/reader/reader.h"

#include "analysis/support/containers.h"

#include <inttypes.h>

#define ABSENT SIZE_MAX

struct reader {
    struct csv *csv;
    size_t position[COLUMN_COUNT]; /* of each column in a record, or ABSENT */
    size_t cell_count;
    bool format_seen, end_seen;
    int64_t latest_start_ns;
    int64_t cut_line;
};

static const enum trace_column required_columns[] = {COLUMN_KIND, COLUMN_NAME, COLUMN_START_NS,
                                                     COLUMN_API_NS};

static bool is_blank(const struct csv_record *record)
{
    for (size_t i = 0; i < record->count; i++)
        for (const char *cursor = record->cells[i]; *cursor; cursor++)
            if (*cursor != ' ' && *cursor != '\t')
                return false;
    return true;
}

static enum read_result next_record(struct reader *reader, struct csv_record *record,
                                    struct problem *problem)
{
    enum read_result result;
    do
        result = csv_next(reader->csv, record, problem);
    while (result == READ_OK && is_blank(record));
    return result;
}

static bool read_header(struct reader *reader, struct problem *problem)
{
    struct csv_record header;
    enum read_result result = next_record(reader, &header, problem);
    if (result == READ_END)
        return FAIL(problem, 0, "the file is empty");
    if (result == READ_FAILED)
        return false;

    reader->cell_count = header.count;
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        reader->position[column] = ABSENT;
    for (size_t i = 0; i < header.count; i++) {
        const char *name = header.cells[i];
        size_t column = find_word(name, strlen(name), column_names, COLUMN_COUNT);
        if (column == COLUMN_COUNT)
            continue;
        if (reader->position[column] != ABSENT)
            return FAIL(problem, header.line, "two columns are named %s", column_names[column]);
        reader->position[column] = i;
    }
    for (size_t i = 0; i < COUNT_OF(required_columns); i++)
        if (reader->position[required_columns[i]] == ABSENT)
            return FAIL(problem, header.line,
                        "not a syncprof trace: the first row must be a comma-separated header "
                        "with a column named %s",
                        column_names[required_columns[i]]);
    return true;
}

struct reader *reader_open(const char *path, struct problem *problem)
{
    struct csv *csv = csv_open(path, problem);
    if (!csv)
        return NULL;
    struct reader *reader = allocate_zeroed(sizeof *reader);
    reader->csv = csv;
    if (read_header(reader, problem))
        return reader;
    problem->no_trace = true;
    reader_close(reader);
    return NULL;
}

void reader_close(struct reader *reader)
{
    csv_close(reader->csv);
    free(reader);
}

int64_t reader_cut_line(const struct reader *reader)
{
    return reader->cut_line;
}

static bool parse_record(const struct reader *reader, const struct csv_record *record,
                         struct row *row, struct problem *problem)
{
    if (record->count != reader->cell_count)
        return FAIL(problem, record->line, "the row has %zu cells, but the header has %zu",
                    record->count, reader->cell_count);
    const char *cells[COLUMN_COUNT];
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        size_t position = reader->position[column];
        cells[column] = position == ABSENT ? "" : record->cells[position];
    }
    return row_parse(row, cells, record->line, problem);
}

/*
 * A last line with no line feed is either cut or has been through an editor. Only the `end` row
 * can be trusted there, and only if its time has not lost digits: none may come after it.
 */
static bool is_whole_end(const struct reader *reader, const struct row *row)
{
    if (!row_is_meta(row, "end"))
        return false;
    if (reader->position[COLUMN_DETAIL] == ABSENT)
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
    if (row_is_meta(row, "format"))
        return see_once(&reader->format_seen, row, problem) && check_format(row, problem);
    if (row_is_meta(row, "end"))
        return see_once(&reader->end_seen, row, problem);
    return true;
}

enum read_result reader_next(struct reader *reader, struct row *row, struct problem *problem)
{
    struct csv_record record;
    enum read_result result = next_record(reader, &record, problem);
    if (result == READ_END)
        return READ_END;
    bool parsed = result == READ_OK && parse_record(reader, &record, row, problem);
    if (record.unterminated && !reader->end_seen && !(parsed && is_whole_end(reader, row))) {
        reader->cut_line = record.line;
        return READ_END;
    }
    return parsed && note_row(reader, row, problem) ? READ_OK : READ_FAILED;
}
