#include "analysis/html/report_tables.h"

#include "analysis/html/room.h"
#include "analysis/render/figures.h"
#include "analysis/render/report_rows.h"

#include <math.h>

struct table {
    const struct profile *profile;
    const struct sheet *sheet;
    unsigned *marks_used;
};

static double value_or_nan(int64_t number)
{
    return number == UNMEASURED ? NAN : (double)number;
}

static void write_row(struct json *json, const struct table *table, const void *record,
                      const char *outline)
{
    html_open_row(json, record_label(table->sheet, record), outline);
    for (const struct column *column = table->sheet->columns; column->key; column++) {
        if (is_numeric(column))
            html_figure(json, NULL, figure_of_cell(column, record, table->marks_used),
                        value_or_nan(cell_number(column, record)));
        else
            payload_owned(json, NULL, cell_text(column, record));
    }
    html_close_row(json);
}

static void write_table(struct json *json, const void *context, size_t rows)
{
    const struct table *table = context;
    const struct sheet *sheet = table->sheet;
    const char *sorted = table->profile->sorted;
    const struct column *sorted_by = sorted ? sheet_column(sheet, sorted) : NULL;
    html_open_table(json, sheet->name, sheet->title);
    for (const struct column *column = sheet->columns; column->key; column++)
        html_column(json, (struct html_column){column->key, column->heading, is_numeric(column),
                                               column == sorted_by});
    const struct map *records = sheet_records(sheet, table->profile);
    html_open_rows(json, rows, map_count(records));
    /* An outline is cut down to its largest ranges, not to its first ones. */
    bool is_outline = sheet == &sheets[SHEET_RANGES] && !sorted_by;
    size_t written = 0;
    for (const void *each = map_first(records); each && written < rows; each = map_next(each)) {
        const struct range_total *range = is_outline ? each : NULL;
        if (range && range->rank >= rows)
            continue;
        write_row(json, table, each, range ? range->outline : NULL);
        written++;
    }
    html_close_table(json);
}

static void write_totals(struct json *json, const struct totals *totals, unsigned *marks_used)
{
    struct total_line lines[MOST_TOTAL_LINES];
    size_t count = total_lines(totals, lines);
    html_open_table(json, "totals", TOTALS_TITLE);
    html_column(json, (struct html_column){"count", "count", .numeric = true});
    html_column(json, (struct html_column){"time_ns", "time", .numeric = true});
    html_open_rows(json, count, count);
    for (const struct total_line *line = lines; line < lines + count; line++) {
        html_open_row(json, line->label, NULL);
        html_figure(json, NULL, units_count(line->count), value_or_nan(line->count));
        html_figure(json, NULL, figure_of_time(line->time_ns, marks_used),
                    value_or_nan(amount_total(line->time_ns)));
        html_close_row(json);
    }
    html_close_table(json);
}

static bool is_shown(const struct profile *profile, const struct view *view, enum sheet_id id)
{
    if (view->only)
        return view_shows(view, id);
    /* The table of calls holds the other calls too. */
    return id != SHEET_OTHER_CALLS &&
           map_count(sheet_records(&sheets[id], profile)) > (id == SHEET_RANKS);
}

void html_report_tables(struct json *json, const struct profile *profile, const struct view *view)
{
    size_t shown = 0;
    for (enum sheet_id id = SHEET_RANGES; id < SHEET_COUNT; id++)
        shown += is_shown(profile, view, id);
    unsigned marks_used =
        (unsigned)(view_shows(view, SHEET_SPLIT) && profile->model.wall.gpu_estimated)
        << MARK_ESTIMATED;
    json_open(json, "tables", '[');
    for (enum sheet_id id = SHEET_RANGES; shown && id < SHEET_COUNT; id++)
        if (is_shown(profile, view, id))
            payload_list(json, (struct list){write_table,
                                             &(struct table){profile, &sheets[id], &marks_used},
                                             map_count(sheet_records(&sheets[id], profile)),
                                             view->limit, USUAL_TABLE_ROWS, TABLES_BYTES / shown});
    if (!view->only)
        write_totals(json, &profile->model.totals, &marks_used);
    json_close(json, ']');

    json_open(json, "legend", '[');
    for (size_t mark = 0; mark < MARK_COUNT; mark++)
        if (marks_used >> mark & 1)
            payload_owned(json, NULL, format_text("%c %s", marks[mark].sign, marks[mark].meaning));
    json_close(json, ']');
}
