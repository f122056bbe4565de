#include "analysis/input/csv/values.h"

#include "analysis/support/containers.h"

#include <inttypes.h>

#define NUMBER_FIELD(id, field) {COLUMN_##id, offsetof(struct row, field)},

static const struct {
    enum trace_column column;
    size_t offset;
} number_fields[] = {NUMBER_COLUMNS(NUMBER_FIELD)};

bool is_kind(const char *text)
{
    return find_word(text, strlen(text), kind_names, KIND_COUNT) < KIND_COUNT;
}

unsigned parse_tags(const char *text)
{
    unsigned tags = 0;
    while (*text) {
        size_t length = strcspn(text, "|");
        size_t index = find_word(text, length, tag_names, TAG_COUNT);
        if (index < TAG_COUNT)
            tags |= 1U << index;
        text += length + (text[length] == '|');
    }
    return tags;
}

/* Removes the apostrophe that keeps a spreadsheet from running text as a formula. */
static const char *unguarded(const char *text)
{
    return text + (*text == '\'');
}

/* A range may well be named `NA`. That stands for nothing only where the row's numbers show so. */
static const char *free_text(const char *const *cells, enum trace_column column)
{
    if (is_missing_marker(cells[column]))
        for (size_t i = 0; i < COUNT_OF(number_fields); i++)
            if (strcmp(cells[number_fields[i].column], cells[column]) == 0)
                return "";
    return unguarded(cells[column]);
}

/* For a cell that the preload never fills with such a word. */
static const char *set_text(const char *const *cells, enum trace_column column)
{
    return is_missing_marker(cells[column]) ? "" : unguarded(cells[column]);
}

static bool parse_numbers(struct row *row, const char *const *cells, struct notation *notation,
                          struct problem *problem)
{
    for (size_t i = 0; i < COUNT_OF(number_fields); i++) {
        enum trace_column column = number_fields[i].column;
        void *field = (char *)row + number_fields[i].offset;
        if (!notation_read_plain(notation, column, cells[column], field) &&
            !notation_read(notation, column, cells[column], field, column_names[column], row->line,
                           problem))
            return false;
    }
    if (row->weight == 0)
        return FAIL(problem, row->line, "weight is 0, but a row stands for at least itself");
    if (row->weight == UNMEASURED)
        row->weight = 1;
    if (row->api_ns != UNMEASURED && row->blocked_ns > row->api_ns)
        return FAIL(problem, row->line,
                    "blocked_ns %" PRId64 " exceeds api_ns %" PRId64 ", of which it is a part",
                    row->blocked_ns, row->api_ns);
    return true;
}

bool row_parse(struct row *row, const char *const *cells, struct notation *notation, int64_t line,
               struct problem *problem)
{
    const char *kind = cells[COLUMN_KIND];
    row->line = line;
    row->kind_text = kind;
    row->kind = (enum trace_kind)find_word(kind, strlen(kind), kind_names, KIND_COUNT);
    if (row->kind == KIND_UNKNOWN) {
        if (!kind[strspn(kind, " \t")])
            return FAIL(problem, line, "the row has no kind");
        if (find_word(kind, strlen(kind), &column_names[COLUMN_KIND], 1) == 0)
            return FAIL(problem, line, "a second header; give each trace as a file of its own");
        return true;
    }
    row->api = set_text(cells, COLUMN_API);
    /* A fill has no name, and may have every number. */
    row->name =
        row->kind == KIND_MEMSET ? set_text(cells, COLUMN_NAME) : free_text(cells, COLUMN_NAME);
    row->symbol = set_text(cells, COLUMN_SYMBOL);
    row->grid = set_text(cells, COLUMN_GRID);
    row->block = set_text(cells, COLUMN_BLOCK);
    row->site = set_text(cells, COLUMN_SITE);
    row->detail = free_text(cells, COLUMN_DETAIL);
    row->tags = parse_tags(cells[COLUMN_TAGS]);
    return parse_numbers(row, cells, notation, problem);
}
