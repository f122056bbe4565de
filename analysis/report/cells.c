/* Reads and compares the cells of any sheet. */
#include "analysis/report/sheets.h"

#include "analysis/study/tally.h"
#include "analysis/support/utc.h"

#define NAMES_IN_A_CELL 3

int64_t cell_number(const struct column *column, const void *record)
{
    if (column->type != CELL_TIMES && column->type != CELL_BYTES)
        return *(const int64_t *)cell_of(column, record);
    const struct amount *amount = cell_of(column, record);
    return amount_has_value(amount) ? amount->sum : UNMEASURED;
}

static char *tags_text(unsigned tags)
{
    char *text = copy_text("");
    for (unsigned tag = 0; tag < TAG_COUNT; tag++)
        if (tags >> tag & 1)
            append_text(&text, "%s%s", *text ? "|" : "", tag_names[tag]);
    return text;
}

char *cell_text(const struct column *column, const void *record)
{
    const void *cell = cell_of(column, record);
    switch (column->type) {
    case CELL_KIND:
        return copy_text(kind_names[*(const enum trace_kind *)cell]);
    case CELL_TAGS:
        return tags_text(*(const unsigned *)cell);
    case CELL_TALLY:
        return tally_text(cell, NAMES_IN_A_CELL);
    case CELL_FLAG:
        return copy_text(*(const bool *)cell ? "true" : "false");
    case CELL_UTC:
        return copy_text(utc_stamp(*(const int64_t *)cell).text);
    default:
        return copy_text(*(const char *const *)cell ? *(const char *const *)cell : "");
    }
}

const struct column *sheet_column(const struct sheet *sheet, const char *key)
{
    size_t length = strlen(key);
    for (const struct column *column = sheet->columns; column->key; column++)
        if (strncmp(column->key, key, length) == 0 &&
            (!column->key[length] || strcmp(column->key + length, "_ns") == 0))
            return column;
    return NULL;
}

struct branch branch_of(const struct sheet *sheet, const void *record)
{
    const struct range_total *range = record;
    const struct portion *module = record;
    if (sheet == &sheets[SHEET_RANGES])
        return (struct branch){range->outline, range->rank, range->in_library};
    if (sheet->records_offset == sheets[SHEET_MODULES].records_offset)
        return (struct branch){module->outline, module->rank, false};
    return (struct branch){0};
}

static int by_column(const void *left, const void *right, const void *context)
{
    const struct column *column = context;
    if (is_numeric(column))
        return descending(cell_number(column, left), cell_number(column, right));
    char *a = cell_text(column, left), *b = cell_text(column, right);
    int order = strverscmp(a, b); /* so that line 9 comes before line 10 */
    free(a);
    free(b);
    return order;
}

/* The split's order is its meaning, and among other tables the findings are ranked by a time. */
void sheets_sort(struct profile *profile, const char *key, const struct sheet *only)
{
    profile->sorted = key;
    for (const struct sheet *sheet = &sheets[SHEET_FINDINGS]; sheet < sheets + SHEET_COUNT;
         sheet++) {
        const struct column *column = sheet_column(sheet, key);
        if (column &&
            (sheet != &sheets[SHEET_FINDINGS] || sheet == only || column->type == CELL_TIME))
            map_sort_with((struct map *)sheet_records(sheet, profile), by_column, column);
    }
}
