/* The report for a terminal. */
#include "analysis/render/formats.h"

#include "analysis/render/table.h"
#include "analysis/support/output.h"
#include "analysis/support/utf8.h"

/* How much is shown before "... and N more", chosen to keep a report to a few screens. */
#define TOP_KERNELS 10
#define TOP_CALLS 10
#define TOP_OTHER_CALLS 6
#define TOP_WARNINGS 10
#define TOP_HEAD_VALUES 3
/* A command can be a whole script, and the head must stay short. */
#define HEAD_VALUE_COLUMNS 240

enum mark {
    MARK_ESTIMATED,
    MARK_UPPER_BOUND,
    MARK_PARTIAL,
    MARK_COUNT
};

static const struct {
    char sign;
    const char *meaning;
} marks[MARK_COUNT] = {
    [MARK_ESTIMATED] = {'~', "estimated from a sample of the operations"},
    [MARK_UPPER_BOUND] = {'<', "includes times that are only upper bounds"},
    [MARK_PARTIAL] = {'*', "leaves out calls for which it was not measured"},
};

struct report {
    const struct profile *profile;
    struct page page;
    bool marks_used[MARK_COUNT];
};

static const char *plural(int64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

static struct figure marked(struct report *report, const struct amount *amount, struct figure plain)
{
    const bool applies[MARK_COUNT] = {[MARK_ESTIMATED] = amount->estimated,
                                      [MARK_UPPER_BOUND] = amount->upper_bounds > 0,
                                      [MARK_PARTIAL] = amount_is_partial(amount)};
    struct figure figure;
    size_t length = 0;
    for (size_t mark = 0; mark < MARK_COUNT; mark++) {
        if (applies[mark])
            figure.text[length++] = marks[mark].sign;
        report->marks_used[mark] |= applies[mark];
    }
    snprintf(figure.text + length, sizeof figure.text - length, "%.20s", plain.text);
    return figure;
}

static struct figure total_time(struct report *report, const struct amount *amount)
{
    bool has_rows = amount->measured || amount->unmeasured;
    return marked(report, amount, units_time(has_rows ? amount_total(amount) : UNMEASURED));
}

static struct figure total_bytes(struct report *report, const struct amount *amount)
{
    return marked(report, amount, units_bytes(amount->measured ? amount->sum : UNMEASURED));
}

/* Appends to a text that is on the heap. */
__attribute__((format(printf, 2, 3))) static void append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *tail = vformat_text(format, arguments);
    va_end(arguments);
    char *whole = format_text("%s%s", *text, tail);
    free(tail);
    free(*text);
    *text = whole;
}

static void print_more(const struct report *report, size_t count, size_t shown)
{
    if (count > shown)
        fprintf(report->page.out, "  ... and %s more; --format json lists them all\n",
                units_count((int64_t)(count - shown)).text);
}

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

static void print_head(const struct report *report)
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
    print_distinct(report, "Command    ", &commands);
    print_distinct(report, "GPU        ", &gpus);
    print_distinct(report, "Trace      ", &paths);

    int64_t wall_ns = amount_total(&profile->totals.wall_ns);
    bool at_least = profile->totals.cut_short && wall_ns != UNMEASURED;
    fprintf(report->page.out, "Wall time  %s%s", at_least ? "at least " : "",
            units_time(wall_ns).text);
    if (profile->process_count > 1)
        fprintf(report->page.out, ", summed over %zu processes like every figure below",
                profile->process_count);
    fputc('\n', report->page.out);
}

static void print_sampling(const struct report *report)
{
    const struct totals *totals = &report->profile->totals;
    const struct amount *kernels = &totals->kernel_exec_ns, *copies = &totals->copy_exec_ns;
    int64_t timed = kernels->measured + copies->measured;
    int64_t untimed = kernels->unmeasured + copies->unmeasured;
    if (totals->sampled && untimed)
        fprintf(report->page.out, "Sampled    GPU times are estimates from %s of %s operations\n",
                units_count(timed).text, units_count(timed + untimed).text);
}

static void print_warnings(const struct report *report)
{
    const struct profile *profile = report->profile;
    const struct warning *warning = map_first(&profile->warnings);
    if (warning)
        fputc('\n', report->page.out);
    for (size_t i = 0; warning && i < TOP_WARNINGS; i++, warning = map_next(warning)) {
        char *text = profile->process_count > 1
                         ? format_text("%s: %s", warning->path, warning->message)
                         : copy_text(warning->message);
        page_paragraph(&report->page, STYLE_WARNING, "Warning    ", text);
        free(text);
    }
    print_more(report, map_count(&profile->warnings), TOP_WARNINGS);
}

static void add_total(struct report *report, struct table *table, const char *label, int64_t count,
                      const struct amount *time_ns)
{
    struct figure figures[] = {units_count(count), total_time(report, time_ns)};
    if (count == UNMEASURED)
        figures[0] = (struct figure){""};
    table_add_row(table, label, figures);
}

static void add_not_run(struct table *table, const char *indent, int64_t captured, int64_t failed)
{
    if (!captured && !failed)
        return;
    char *text = copy_text("");
    if (captured)
        append(&text, "%s %s captured into a graph, not run%s", units_count(captured).text,
               plural(captured, "call", "calls"), failed ? "; " : "");
    if (failed)
        append(&text, "%s %s failed", units_count(failed).text, plural(failed, "call", "calls"));
    table_add_text(table, STYLE_PLAIN, indent, text);
    free(text);
}

static void print_totals(struct report *report)
{
    static const struct figure headings[] = {{"count"}, {"time"}};
    const struct totals *totals = &report->profile->totals;
    struct table table;
    table_begin(&table, "Totals", headings, COUNT_OF(headings));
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
    add_not_run(&table, "  ", totals->captured, totals->failed);
    table_end(&table, &report->page);
}

static void add_phase(struct report *report, struct table *table, const char *label,
                      const struct distribution *steady, const struct distribution *first)
{
    const struct figure figures[] = {
        units_count(steady->amount.measured), total_time(report, &steady->amount),
        units_time(steady->median),           units_time(steady->p95),
        units_count(first->amount.measured),  total_time(report, &first->amount),
    };
    table_add_row(table, label, figures);
}

static void add_kernel(struct report *report, struct table *table, const struct kernel *kernel)
{
    const struct launches *steady = &kernel->steady, *first = &kernel->first;
    char *title = copy_text(*kernel->name ? kernel->name : "(no name)");
    if (kernel->shares_name || (!*kernel->name && *kernel->symbol))
        append(&title, " [%s]", *kernel->symbol ? kernel->symbol : kind_names[kernel->kind]);
    table_add_text(table, STYLE_NAME, "  ", title);
    free(title);

    if (steady->count || first->count) {
        add_phase(report, table, "  launch overhead", &steady->overhead_ns, &first->overhead_ns);
        add_phase(report, table, "  queue", &steady->queue_ns, &first->queue_ns);
        add_phase(report, table, "  execution", &steady->exec_ns, &first->exec_ns);
    }
    add_not_run(table, "    ", kernel->captured, kernel->failed);
}

static void print_kernels(struct report *report)
{
    static const struct figure headings[] = {{"count"}, {"total"},          {"median"},
                                             {"p95"},   {"first launches"}, {"their total"}};
    const struct map *kernels = &report->profile->kernels;
    const struct kernel *kernel = map_first(kernels);
    if (!kernel)
        return;
    struct table table;
    table_begin(&table, "Kernels and graphs", headings, COUNT_OF(headings));
    for (size_t i = 0; kernel && i < TOP_KERNELS; i++, kernel = map_next(kernel))
        add_kernel(report, &table, kernel);
    table_end(&table, &report->page);
    print_more(report, map_count(kernels), TOP_KERNELS);
}

static char *calls_label(const struct calls *calls)
{
    static const struct {
        enum trace_tag tag;
        const char *words;
    } notes[] = {{TAG_PAGEABLE, "pageable"},
                 {TAG_QUEUE_FULL, "launch queue full"},
                 {TAG_BLOCKING, "CUDA_LAUNCH_BLOCKING=1"},
                 {TAG_POLL, "polling"}};
    char *label = copy_text(*calls->api ? calls->api : kind_names[calls->kind]);
    if (*calls->direction)
        append(&label, " %s", calls->direction);
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (calls->tags & notes[i].tag)
            append(&label, ", %s", notes[i].words);
    return label;
}

enum calls_column {
    CALLS_COUNT,
    CALLS_BYTES,
    CALLS_CALL_TIME,
    CALLS_BLOCKED,
    CALLS_EXECUTION
};

struct calls_layout {
    const char *title;
    size_t top;
    size_t column_count;
    enum calls_column columns[TABLE_MAX_FIGURES];
};

static struct figure calls_figure(struct report *report, const struct calls *calls,
                                  enum calls_column column)
{
    switch (column) {
    case CALLS_COUNT:
        return units_count(calls->count);
    case CALLS_BYTES:
        return total_bytes(report, &calls->bytes);
    case CALLS_CALL_TIME:
        return total_time(report, &calls->call_ns);
    case CALLS_BLOCKED:
        return total_time(report, &calls->blocked_ns);
    default:
        return total_time(report, &calls->exec_ns);
    }
}

static void print_calls(struct report *report, const struct map *groups,
                        const struct calls_layout *layout)
{
    static const struct figure headings[] = {[CALLS_COUNT] = {"count"},
                                             [CALLS_BYTES] = {"bytes"},
                                             [CALLS_CALL_TIME] = {"call time"},
                                             [CALLS_BLOCKED] = {"blocked"},
                                             [CALLS_EXECUTION] = {"execution"}};
    const struct calls *calls = map_first(groups);
    if (!calls)
        return;
    struct figure figures[TABLE_MAX_FIGURES];
    for (size_t column = 0; column < layout->column_count; column++)
        figures[column] = headings[layout->columns[column]];
    struct table table;
    table_begin(&table, layout->title, figures, layout->column_count);

    for (size_t i = 0; calls && i < layout->top; i++, calls = map_next(calls)) {
        for (size_t column = 0; column < layout->column_count; column++)
            figures[column] = calls_figure(report, calls, layout->columns[column]);
        char *label = calls_label(calls);
        table_add_row(&table, label, figures);
        free(label);
        add_not_run(&table, "    ", calls->captured, calls->failed);
    }
    table_end(&table, &report->page);
    print_more(report, map_count(groups), layout->top);
}

static void print_legend(const struct report *report)
{
    const char *gap = "\n";
    for (size_t mark = 0; mark < MARK_COUNT; mark++) {
        if (!report->marks_used[mark])
            continue;
        fprintf(report->page.out, "%s%c %s\n", gap, marks[mark].sign, marks[mark].meaning);
        gap = "";
    }
}

void render_text(const struct profile *profile, FILE *out)
{
    static const struct calls_layout copies = {
        "Copies and memsets",
        TOP_CALLS,
        5,
        {CALLS_COUNT, CALLS_BYTES, CALLS_CALL_TIME, CALLS_BLOCKED, CALLS_EXECUTION}};
    static const struct calls_layout waits = {
        "Waits", TOP_CALLS, 3, {CALLS_COUNT, CALLS_CALL_TIME, CALLS_BLOCKED}};
    static const struct calls_layout other_calls = {"Setup, memory and other calls",
                                                    TOP_OTHER_CALLS,
                                                    3,
                                                    {CALLS_COUNT, CALLS_BYTES, CALLS_CALL_TIME}};

    struct report report = {.profile = profile, .page = {out, output_wants_colour(out)}};
    print_head(&report);
    print_sampling(&report);
    print_warnings(&report);
    print_totals(&report);
    print_kernels(&report);
    print_calls(&report, &profile->copies, &copies);
    print_calls(&report, &profile->waits, &waits);
    print_calls(&report, &profile->other_calls, &other_calls);
    print_legend(&report);
}
