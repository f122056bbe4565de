/* The report for spreadsheets: one CSV, in which `table` says which table a row is from. */
#include "analysis/render/formats.h"

#include "analysis/render/escapes.h"
#include "analysis/render/figures.h"

#include <inttypes.h>

static const char doubts_key[] = "doubts";

static void write_cell(const struct column *column, const void *record, FILE *out)
{
    if (!is_numeric(column)) {
        char *text = cell_text(column, record);
        csv_text(text, out);
        free(text);
        return;
    }
    int64_t number = cell_number(column, record);
    if (number != UNMEASURED && column->type == CELL_PER_MILLE)
        fprintf(out, "%" PRId64 ".%" PRId64, number / 10, number % 10);
    else if (number != UNMEASURED)
        fprintf(out, "%" PRId64, number);
}

/* What the text report's marks say: `exec_ns=estimated blocked_ns=partial`. */
static void write_doubts(const struct sheet *sheet, const void *record, FILE *out)
{
    const char *space = "";
    for (const struct column *column = sheet->columns; column->key; column++) {
        for (size_t mark = 0; column->type >= CELL_TIMES && mark < MARK_COUNT; mark++) {
            if (marks_of(cell_of(column, record)) >> mark & 1) {
                fprintf(out, "%s%s=%s", space, column->key, marks[mark].key);
                space = " ";
            }
        }
    }
}

static void write_sheet(const struct profile *profile, const struct sheet *sheet, size_t rows,
                        const struct map *keys, FILE *out)
{
    const void *record = map_first(sheet_records(sheet, profile));
    for (size_t i = 0; record && i < rows; i++, record = map_next(record)) {
        fputs(sheet->name, out);
        for (const char *const *key = map_first(keys); key; key = map_next(key)) {
            const struct column *column = sheet->columns;
            while (column->key && strcmp(column->key, *key) != 0)
                column++;
            fputc(',', out);
            if (column->key)
                write_cell(column, record, out);
            else if (*key == doubts_key)
                write_doubts(sheet, record, out);
        }
        fputc('\n', out);
    }
}

static void add_key(struct map *keys, const char *key)
{
    *(const char **)map_obtain(keys, key, strlen(key), sizeof key) = key;
}

static void add_keys(struct map *keys, const struct view *view, enum sheet_id from,
                     enum sheet_id to, bool with_added)
{
    for (enum sheet_id id = from; id < to; id++)
        for (const struct column *each = sheets[id].columns; view_shows(view, id) && each->key;
             each++)
            if (with_added || !each->is_added)
                add_key(keys, each->key);
}

void render_csv(const struct profile *profile, const struct view *view, FILE *out)
{
    /* Columns keep their places from one release to the next. */
    struct map keys = {0};
    add_keys(&keys, view, 0, view->only ? SHEET_COUNT : SHEET_RANKS, false);
    add_key(&keys, doubts_key);
    add_keys(&keys, view, SHEET_RANKS, SHEET_STEPS, false);
    add_keys(&keys, view, 0, SHEET_COUNT, true);
    fputs("table", out);
    for (const char *const *key = map_first(&keys); key; key = map_next(key))
        fprintf(out, ",%s", *key);
    fputc('\n', out);
    for (enum sheet_id id = 0; id < SHEET_COUNT; id++)
        if (view_shows(view, id))
            write_sheet(profile, &sheets[id], view_rows(view, &sheets[id], SIZE_MAX), &keys, out);
    map_clear(&keys, NULL);
}
