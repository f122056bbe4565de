#include "analysis/html/report_tables.h"

#include "analysis/html/room.h"
#include "analysis/render/figures.h"
#include "analysis/render/report_rows.h"

#include <math.h>

struct table {
    const struct profile *profile;
    const struct sheet *sheet;
    unsigned *marks_used;
    uint32_t *ranks; /* each row's place in the order in which rows are kept; NULL for its own */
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
    if (table->ranks && sheet == &sheets[SHEET_STEPS])
        sorted_by = sheet_column(sheet, "time");
    const struct map *records = sheet_records(sheet, table->profile);
    char *title = format_text("%s%s", sheet->title,
                              table->ranks && rows < map_count(records) ? ": the longest" : "");
    html_open_table(json, sheet->name, title);
    free(title);
    for (const struct column *column = sheet->columns; column->key; column++)
        html_column(json, (struct html_column){column->key, heading_of(column, table->profile),
                                               is_numeric(column), column == sorted_by});
    html_open_rows(json, rows, map_count(records));
    size_t written = 0, at = 0;
    for (const void *each = map_first(records); each && written < rows;
         each = map_next(each), at++) {
        /* An outline is cut down to its largest rows, not to its first ones. */
        struct branch branch = sorted_by ? (struct branch){0} : branch_of(sheet, each);
        if (branch.rank >= rows || (table->ranks && table->ranks[at] >= rows))
            continue;
        write_row(json, table, each, branch.outline);
        written++;
    }
    html_close_table(json);
}

/* Of many steps or interludes, it is the longest that matter. The caller frees it. */
static uint32_t *ranks_by_time(const struct map *rows)
{
    struct keyed *order = allocate_array(map_count(rows), sizeof *order);
    uint32_t count = 0;
    for (const struct step_row *row = map_first(rows); row; row = map_next(row), count++)
        order[count] = (struct keyed){.key = -row->time_ns, .index = count};
    order_sort(order, count);
    uint32_t *ranks = allocate_array(count, sizeof *ranks);
    for (uint32_t i = 0; i < count; i++)
        ranks[order[i].index] = i;
    free(order);
    return ranks;
}

static void list_table(struct json *json, struct table table, const struct view *view,
                       size_t room_bytes)
{
    const struct map *records = sheet_records(table.sheet, table.profile);
    const char *sorted = table.profile->sorted;
    bool of_steps = table.sheet == &sheets[SHEET_STEPS] || table.sheet == &sheets[SHEET_INTERLUDES];
    if (of_steps && !(sorted && sheet_column(table.sheet, sorted)))
        table.ranks = ranks_by_time(records);
    payload_list(json, (struct list){write_table, &table, map_count(records), view->limit,
                                     of_steps ? USUAL_STEP_ROWS : USUAL_TABLE_ROWS, room_bytes});
    free(table.ranks);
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
    if (id == SHEET_DEVICES)
        return shows_traffic(profile, id);
    /* The calls hold the other calls too, and the sites the lines. A single rank or loop is told
     * elsewhere. */
    return id != SHEET_OTHER_CALLS && id != SHEET_LINES &&
           map_count(sheet_records(&sheets[id], profile)) >
               (id == SHEET_RANKS || id == SHEET_LOOPS);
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
            list_table(
                json,
                (struct table){profile, sheet_for_people(&sheets[id], profile), &marks_used, NULL},
                view, TABLES_BYTES / shown);
    if (!view->only)
        write_totals(json, &profile->model.totals, &marks_used);
    json_close(json, ']');

    json_open(json, "legend", '[');
    for (size_t mark = 0; mark < MARK_COUNT; mark++)
        if (marks_used >> mark & 1)
            payload_owned(json, NULL, format_text("%c %s", marks[mark].sign, marks[mark].meaning));
    json_close(json, ']');
}
