#include "analysis/render/text.h"

/* Chosen to keep a report to a few screens. */
#define TOP_ROWS 10

void text_more(const struct page *page, size_t count, size_t shown, const char *option)
{
    if (count > shown)
        fprintf(page->out, "  ... and %s more; %s lists them all\n",
                units_count((int64_t)(count - shown)).text, option);
}

void text_not_run(struct table *table, const char *indent, int64_t captured, int64_t failed)
{
    if (!captured && !failed)
        return;
    char *text = copy_text("");
    if (captured)
        append_text(&text, "%s %s captured into a graph, not run%s", units_count(captured).text,
                    plural(captured, "call", "calls"), failed ? "; " : "");
    if (failed)
        append_text(&text, "%s %s failed", units_count(failed).text,
                    plural(failed, "call", "calls"));
    table_add_text(table, STYLE_PLAIN, indent, text);
    free(text);
}

static void add_phase(struct report *report, struct table *table, const char *label,
                      const struct distribution *steady, const struct distribution *first)
{
    const struct figure figures[] = {
        units_count(steady->amount.measured), figure_of_time(&steady->amount, &report->marks_used),
        units_time(steady->median),           units_time(steady->p95),
        units_count(first->amount.measured),  figure_of_time(&first->amount, &report->marks_used),
    };
    table_add_row(table, label, figures);
}

static void add_footprint(struct table *table, const struct kernel *kernel)
{
    const struct footprint *footprint = &kernel->footprint;
    if (!*footprint->grid)
        return;
    char *text =
        format_text("%s %s", kernel->has_other_grids ? "main grid" : "grid", footprint->grid);
    if (*footprint->block)
        append_text(&text, ", block %s", footprint->block);
    if (footprint->multiprocessors < footprint->gpu_multiprocessors)
        append_text(&text, ", on %s of %s multiprocessors",
                    units_count(footprint->multiprocessors).text,
                    units_count(footprint->gpu_multiprocessors).text);
    if (footprint->occupancy_per_mille != UNMEASURED)
        append_text(&text, ", occupancy %s", units_per_mille(footprint->occupancy_per_mille).text);
    table_add_text(table, STYLE_PLAIN, "    ", text);
    free(text);
}

static void add_nodes(struct table *table, const struct kernel *kernel)
{
    int64_t opened = kernel->count - kernel->exec_ns.measured - kernel->exec_ns.unmeasured;
    char *text = NULL;
    if (kernel->nodes)
        text = format_text("ran %s inside graphs", units_times(kernel->nodes).text);
    else if (opened)
        text = format_text("the execution of %s %s is in the rows of the nodes",
                           units_count(opened).text, plural(opened, "launch", "launches"));
    if (text)
        table_add_text(table, STYLE_PLAIN, "    ", text);
    free(text);
}

static void add_peer_wait(struct table *table, const struct kernel *kernel)
{
    if (kernel->peer_wait_ns <= 0)
        return;
    char *text = format_text("%s of the execution was waiting for other ranks",
                             units_time(kernel->peer_wait_ns).text);
    table_add_text(table, STYLE_PLAIN, "    ", text);
    free(text);
}

static void add_kernel(struct report *report, struct table *table, const struct kernel *kernel)
{
    const struct launches *steady = &kernel->steady, *first = &kernel->first;
    table_add_text(table, STYLE_NAME, "  ", kernel->label);

    if (steady->count || first->count) {
        add_phase(report, table, "  launch overhead", &steady->overhead_ns, &first->overhead_ns);
        add_phase(report, table, "  queue", &steady->queue_ns, &first->queue_ns);
    }
    const struct amount *exec_ns = &kernel->exec_ns;
    if (exec_ns->measured || exec_ns->unmeasured)
        add_phase(report, table, "  execution", &steady->exec_ns, &first->exec_ns);
    add_peer_wait(table, kernel);
    add_nodes(table, kernel);
    add_footprint(table, kernel);
    text_not_run(table, "    ", kernel->captured, kernel->failed);
}

static void begin_kernels(struct table *table, const struct sheet *sheet)
{
    static const struct figure headings[] = {{"count"}, {"total"},          {"median"},
                                             {"p95"},   {"first launches"}, {"their total"}};
    table_begin(table, sheet->title, headings, COUNT_OF(headings));
}

static void begin_sheet(const struct report *report, struct table *table, const struct sheet *sheet)
{
    struct figure headings[TABLE_MAX_FIGURES];
    size_t count = 0;
    for (const struct column *column = sheet->columns; column->key; column++)
        if (heading_of(column, report->profile) && is_numeric(column))
            snprintf(headings[count++].text, sizeof headings->text, "%s", column->heading);
    table_begin(table, sheet->title, headings, count);
}

static int64_t count_in(const struct sheet *sheet, const char *key, const void *record)
{
    const struct column *column = sheet_column(sheet, key);
    return column ? cell_number(column, record) : 0;
}

/* Cells of text go on lines of their own, below the figures. */
static void add_record(struct report *report, struct table *table, const struct sheet *sheet,
                       const void *record, const char *label)
{
    struct figure figures[TABLE_MAX_FIGURES];
    size_t count = 0;
    for (const struct column *column = sheet->columns; column->key; column++)
        if (heading_of(column, report->profile) && is_numeric(column))
            figures[count++] = figure_of_cell(column, record, &report->marks_used);
    table_add_row(table, label, figures);

    for (const struct column *column = sheet->columns; column->key; column++) {
        char *text = column->heading && !is_numeric(column) ? cell_text(column, record) : NULL;
        char *line = text && *text ? format_text("%s %s", column->heading, text) : NULL;
        if (line)
            table_add_text(table, STYLE_PLAIN, "    ", line);
        free(line);
        free(text);
    }
    text_not_run(table, "    ", count_in(sheet, "captured", record),
                 count_in(sheet, "failed", record));
}

/* An outline of the largest. The ranges that libraries make are shown only on request. */
static void print_tree(struct report *report, const struct sheet *sheet, size_t rows)
{
    const struct map *records = sheet_records(sheet, report->profile);
    bool asked = report->view->only || report->view->limit || report->profile->selection.range;
    struct table table;
    size_t shown = 0;
    for (const void *record = map_first(records); record; record = map_next(record)) {
        struct branch branch = branch_of(sheet, record);
        if (branch.rank >= rows || (branch.in_library && !asked))
            continue;
        if (!shown++)
            begin_sheet(report, &table, sheet);
        add_record(report, &table, sheet, record, branch.outline);
    }
    if (!shown)
        return;
    table_end(&table, &report->page);
    text_more(&report->page, map_count(records), shown, "--limit all");
}

void text_table(struct report *report, const struct sheet *sheet)
{
    const struct map *records = sheet_records(sheet, report->profile);
    const void *record = map_first(records);
    if (!record && report->view->only)
        fprintf(report->page.out, "%s: none\n", sheet->title);
    if (!record)
        return;
    bool kernels = sheet == &sheets[SHEET_KERNELS];
    size_t rows = view_rows(report->view, sheet, TOP_ROWS);
    sheet = sheet_for_people(sheet, report->profile);
    if (branch_of(sheet, record).outline && !report->profile->sorted) {
        print_tree(report, sheet, rows);
        return;
    }
    struct table table;
    if (kernels)
        begin_kernels(&table, sheet);
    else
        begin_sheet(report, &table, sheet);
    size_t count = map_count(records), shown = 0;
    /* The first few bursts would say nothing of how a long job went. */
    bool spreads = sheet == &sheets[SHEET_BURSTS] && count > rows && !report->view->limit &&
                   !(report->profile->sorted && sheet_column(sheet, report->profile->sorted));
    for (size_t i = 0; record && shown < rows; i++, record = map_next(record)) {
        if (spreads && i * (rows - 1) < shown * (count - 1))
            continue;
        shown++;
        if (kernels)
            add_kernel(report, &table, record);
        else
            add_record(report, &table, sheet, record, record_label(sheet, record));
    }
    table_end(&table, &report->page);
    text_more(&report->page, count, rows, "--limit all");
}
