#include "analysis/html/diff_tables.h"

#include "analysis/diff/numbers.h"
#include "analysis/html/room.h"
#include "analysis/render/diff_rows.h"

#include <float.h>

/* The totals are short. The effects, warm-up, ranks and kernels share the room. */
#define LONG_TABLES 4

struct table {
    const struct diff *diff;
    enum section section;
    struct listing listing;
};

static void write_change(struct json *json, const struct diff *diff, const struct change *change)
{
    const struct estimate *estimate = &change->of[change->lead].estimate;
    const double values[ROW_FIGURES] = {
        estimate->old, estimate->new, fmin(estimate->change, DBL_MAX), estimate->low, estimate->p};
    struct figure figures[ROW_FIGURES];
    row_figures(diff, change, figures);
    char *label = row_label(change);
    html_open_row(json, label + strspn(label, " "),
                  change->subject == SUBJECT_TOTAL ? label : NULL);
    free(label);
    for (size_t i = 0; i < row_figure_count(diff); i++)
        html_figure(json, NULL, figures[i], values[i]);
    html_close_row(json);
}

static void write_section(struct json *json, const void *context, size_t rows)
{
    const struct table *table = context;
    char *title = section_title(table->diff, table->section);
    html_open_table(json, sections[table->section].key, title);
    free(title);
    for (size_t i = 0; i < row_figure_count(table->diff); i++)
        html_column(json, (struct html_column){row_headings[i].text, row_headings[i].text,
                                               .numeric = true});
    html_open_rows(json, rows, table->listing.count);
    for (size_t i = 0; i < rows; i++)
        write_change(json, table->diff, table->listing.list[i]);
    html_close_table(json);
}

/* Those of the steady state, changed ones first. */
static struct listing list_kernels(const struct diff *diff, bool only_timed)
{
    struct listing listing = {0};
    for (const struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        if (each->subject != SUBJECT_KERNEL || each->warmup ||
            (only_timed && !each->of[MEASURE_EXEC].measured))
            continue;
        listing.list = make_room(listing.list, listing.count, sizeof(struct change *));
        listing.list[listing.count++] = each;
    }
    return listing;
}

static void write_number(struct json *json, enum unit unit, double value)
{
    html_figure(json, NULL, isnan(value) ? units_count(UNMEASURED) : number_in(unit, value), value);
}

static void write_kernels(struct json *json, const void *context, size_t rows)
{
    static const char *const headings[] = {"old launches", "new launches",  "old overhead",
                                           "new overhead", "old execution", "new execution"};
    const struct table *table = context;
    const struct listing *listing = &table->listing;
    html_open_table(json, "kernels",
                    is_by_step(table->diff)
                        ? "Kernels of a step, with the mean times of a launch"
                        : "Kernels after warm-up, with the mean times of a launch");
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        html_column(json, (struct html_column){headings[i], headings[i], .numeric = true});
    html_open_rows(json, rows, listing->count);
    for (size_t i = 0; i < rows; i++) {
        const struct change *kernel = listing->list[i];
        html_open_row(json, kernel->name, NULL);
        for (enum side_id side = 0; side < SIDES; side++)
            write_number(json, UNIT_COUNT, value_on(&kernel->of[MEASURE_COUNT], side));
        for (enum per_call each = 0; each < PER_CALL_COUNT; each++)
            for (enum side_id side = 0; side < SIDES; side++)
                write_number(json, UNIT_NS, mean_per_call(kernel, each, side));
        html_close_row(json);
    }
    html_close_table(json);
}

void html_diff_tables(struct json *json, const struct diff *diff, size_t limit)
{
    json_open(json, "tables", '[');
    for (enum section section = 0; section < SECTION_UNCHANGED; section++) {
        if (section == SECTION_CAUSES)
            continue;
        /* A table that sorts and folds can bear the small changes too. */
        struct table table = {diff, section, listing_of(diff, section, SIZE_MAX, true)};
        if (table.listing.count)
            payload_list(json, (struct list){write_section, &table, table.listing.count,
                                             section == SECTION_TOTALS ? SIZE_MAX : limit,
                                             USUAL_TABLE_ROWS, TABLES_BYTES / LONG_TABLES});
        free(table.listing.list);
    }
    struct table kernels = {diff, SECTION_NONE, list_kernels(diff, false)};
    if (kernels.listing.count)
        payload_list(json, (struct list){write_kernels, &kernels, kernels.listing.count, limit,
                                         USUAL_TABLE_ROWS, TABLES_BYTES / LONG_TABLES});
    free(kernels.listing.list);
    json_close(json, ']');
    json_open(json, "legend", '[');
    payload_owned(json, NULL, diff_legend(diff));
    json_close(json, ']');
}

static void write_dots(struct json *json, const void *context, size_t rows)
{
    const struct listing *listing = context;
    html_open_listing(json, "dots", rows, listing->count);
    for (size_t i = 0; i < rows; i++) {
        const struct change *kernel = listing->list[i];
        json_open(json, NULL, '{');
        payload_text(json, "name", kernel->name);
        /* A longer queue is some other kernel's doing. */
        json_flag(json, "changed", kernel->status != STATUS_SAME && kernel->lead != MEASURE_QUEUE);
        for (enum side_id side = 0; side < SIDES; side++) {
            double count = value_on(&kernel->of[MEASURE_COUNT], side);
            if (count > 0)
                html_point(json, side_keys[side],
                           llround(mean_per_call(kernel, EACH_OVERHEAD, side)),
                           llround(mean_per_call(kernel, EACH_EXEC, side)),
                           number_in(UNIT_COUNT, count), count);
        }
        json_close(json, '}');
    }
    html_close_listing(json);
}

void html_diff_dots(struct json *json, const struct diff *diff, size_t limit)
{
    struct listing kernels = list_kernels(diff, true);
    payload_list(json,
                 (struct list){write_dots, &kernels, kernels.count, limit, USUAL_DOTS, PLOT_BYTES});
    free(kernels.list);
}
