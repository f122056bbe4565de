#include "analysis/render/text.h"

#include "analysis/support/utf8.h"

#define TOP_WARNINGS 10
#define TOP_HEAD_VALUES 3
/* A command can be a whole script, and the head must stay short. */
#define HEAD_VALUE_COLUMNS 240

/* The head lists each distinct value once, so these are maps from a text to a copy of it. */
static void add_distinct(struct map *values, const char *text)
{
    if (text && !map_find(values, text, strlen(text)))
        memcpy(map_add(values, text, strlen(text), strlen(text) + 1), text, strlen(text) + 1);
}

static void print_distinct(const struct report *report, const char *lead, struct map *values)
{
    static const char no_lead[] = "           ";
    const char *value = map_first(values);
    for (size_t i = 0; value && i < TOP_HEAD_VALUES; i++, value = map_next(value)) {
        size_t length = utf8_fit(value, HEAD_VALUE_COLUMNS);
        char *text = format_text("%.*s%s", (int)length, value, value[length] ? "..." : "");
        page_paragraph(&report->page, STYLE_PLAIN, i == 0 ? lead : no_lead, text);
        free(text);
    }
    if (value)
        fprintf(report->page.out, "%s... and %zu more\n", no_lead,
                map_count(values) - TOP_HEAD_VALUES);
    map_clear(values, NULL);
}

static void print_sampling(const struct report *report)
{
    const struct totals *totals = &report->profile->model.totals;
    const struct amount *kernels = &totals->kernel_exec_ns, *copies = &totals->copy_exec_ns;
    int64_t timed = kernels->measured + copies->measured;
    int64_t untimed = kernels->unmeasured + copies->unmeasured;
    if (totals->sampled && untimed)
        fprintf(report->page.out, "Sampled    GPU times are estimates from %s of %s operations\n",
                units_count(timed).text, units_count(timed + untimed).text);
}

void text_head(const struct report *report)
{
    const struct profile *profile = report->profile;
    struct map paths = {0}, commands = {0}, gpus = {0};
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct process *process = &profile->processes[i];
        add_distinct(&paths, process->path);
        add_distinct(&commands, process->command);
        for (const struct gpu *gpu = map_first(&process->gpus); gpu; gpu = map_next(gpu))
            add_distinct(&gpus, gpu->name);
    }
    fputc('\n', report->page.out);
    print_distinct(report, "Command    ", &commands);
    print_distinct(report, "GPU        ", &gpus);
    print_distinct(report, "Trace      ", &paths);

    int64_t wall_ns = amount_total(&profile->model.totals.wall_ns);
    bool at_least = profile->model.totals.cut_short && wall_ns != UNMEASURED;
    fprintf(report->page.out, "Wall time  %s%s", at_least ? "at least " : "",
            units_time(wall_ns).text);
    if (profile->process_count > 1)
        fprintf(report->page.out, ", summed over %zu processes like the tables",
                profile->process_count);
    fputc('\n', report->page.out);
    print_sampling(report);
}

void text_warnings(const struct page *page, const struct map *warnings, bool with_paths,
                   enum warning_kind from, enum warning_kind to)
{
    size_t count = 0;
    for (const struct warning *each = map_first(warnings); each; each = map_next(each)) {
        if (each->kind < from || each->kind >= to || count++ >= TOP_WARNINGS)
            continue;
        if (count == 1)
            fputc('\n', page->out);
        char *text = warning_text(each, with_paths);
        page_paragraph(page, STYLE_WARNING, "Warning    ", text);
        free(text);
    }
    text_more(page, count, TOP_WARNINGS, "--format json");
}

static void add_total(struct report *report, struct table *table, const char *label, int64_t count,
                      const struct amount *time_ns)
{
    struct figure figures[] = {units_count(count), figure_of_time(time_ns, &report->marks_used)};
    if (count == UNMEASURED)
        figures[0] = (struct figure){""};
    table_add_row(table, label, figures);
}

void text_totals(struct report *report)
{
    static const struct figure headings[] = {{"count"}, {"time"}};
    const struct totals *totals = &report->profile->model.totals;
    struct table table;
    table_begin(&table, "Totals, summed over threads and streams", headings, COUNT_OF(headings));
    add_total(report, &table, "Launch overhead (host), first launches apart",
              totals->steady_launches, &totals->launch_overhead_ns);
    add_total(report, &table, "Execution of kernels and graphs (GPU)",
              totals->steady_launches + totals->first_launches, &totals->kernel_exec_ns);
    add_total(report, &table, "Execution of copies and memsets (GPU)", totals->copies,
              &totals->copy_exec_ns);
    add_total(report, &table, "Waiting for the GPU (host)", totals->waits, &totals->waiting_ns);
    add_total(report, &table, "Start-up: setup calls and first launches (host)", UNMEASURED,
              &totals->startup_ns);
    add_total(report, &table, "The profiler's own cost (host)", UNMEASURED, &totals->profiler_ns);
    if (totals->profiler_gpu_ns.measured)
        add_total(report, &table, "The profiler's events between queued work (GPU)", UNMEASURED,
                  &totals->profiler_gpu_ns);
    if (totals->writer_cpu_ns.measured)
        add_total(report, &table, "The profiler's own thread (CPU)", UNMEASURED,
                  &totals->writer_cpu_ns);
    text_not_run(&table, "  ", totals->captured, totals->failed);
    table_end(&table, &report->page);
}
