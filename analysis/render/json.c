/* The report for scripts. Keys are permanent: add to them, and list them in
 * docs/reference/report.md. */
#include "analysis/render/formats.h"

#include "analysis/render/json_traces.h"
#include "analysis/study/tally.h"

/* Rises only if a key is removed or changes its meaning. */
#define REPORT_SCHEMA 1

static void write_time_members(struct json *json, const struct amount *amount)
{
    json_number(json, "total_ns", amount_total(amount));
    json_number(json, "measured", amount->measured);
    json_number(json, "unmeasured", amount->unmeasured);
    json_number(json, "upper_bounds", amount->upper_bounds);
    json_flag(json, "estimated", amount->estimated);
}

static void write_time(struct json *json, const char *key, const struct amount *amount)
{
    json_open(json, key, '{');
    write_time_members(json, amount);
    json_close(json, '}');
}

static void write_gpu_total(struct json *json, const char *key, const struct amount *amount,
                            const struct doubt *doubt)
{
    struct bounds bounds = bounds_of(amount, doubt);
    json_open(json, key, '{');
    write_time_members(json, amount);
    json_number(json, "low_ns", bounds.low_ns);
    json_number(json, "high_ns", bounds.high_ns);
    json_close(json, '}');
}

static void write_distribution(struct json *json, const char *key, const struct distribution *times)
{
    json_open(json, key, '{');
    write_time_members(json, &times->amount);
    json_number(json, "median_ns", times->median);
    json_number(json, "p95_ns", times->p95);
    json_close(json, '}');
}

static void write_share(struct json *json, const void *record)
{
    const struct share *share = record;
    json_text(json, "name", share->name);
    json_number(json, "time_ns", share->time_ns);
}

static void write_totals(struct json *json, const struct totals *totals)
{
    json_open(json, "totals", '{');
    json_number(json, "wall_ns", amount_total(&totals->wall_ns));
    json_number(json, "steady_launches", totals->steady_launches);
    json_number(json, "first_launches", totals->first_launches);
    json_number(json, "copies", totals->copies);
    json_number(json, "nodes", totals->nodes);
    json_number(json, "waits", totals->waits);
    json_number(json, "captured", totals->captured);
    json_number(json, "failed", totals->failed);
    write_time(json, "launch_overhead", &totals->launch_overhead_ns);
    write_gpu_total(json, "kernel_exec", &totals->kernel_exec_ns, &totals->kernel_doubt);
    write_gpu_total(json, "copy_exec", &totals->copy_exec_ns, &totals->copy_doubt);
    write_time(json, "waiting", &totals->waiting_ns);
    write_time(json, "startup", &totals->startup_ns);
    write_time(json, "setup", &totals->setup_ns);
    write_time(json, "first_launch_overhead", &totals->first_launch_overhead_ns);
    json_number(json, "profiler_ns", amount_total(&totals->profiler_ns));
    json_number(json, "profiler_gpu_ns", amount_total(&totals->profiler_gpu_ns));
    json_number(json, "writer_cpu_ns", amount_total(&totals->writer_cpu_ns));
    json_close(json, '}');
}

static void write_launches(struct json *json, const char *key, const struct launches *launches)
{
    json_open(json, key, '{');
    json_number(json, "count", launches->count);
    write_distribution(json, "launch_overhead", &launches->overhead_ns);
    write_distribution(json, "queue", &launches->queue_ns);
    write_distribution(json, "exec", &launches->exec_ns);
    json_close(json, '}');
}

static void write_kernel(struct json *json, const void *record)
{
    const struct kernel *kernel = record;
    json_text(json, "kind", kind_names[kernel->kind]);
    json_text(json, "name", kernel->name);
    json_text(json, "symbol", kernel->symbol);
    json_number(json, "captured", kernel->captured);
    json_number(json, "failed", kernel->failed);
    write_launches(json, "steady", &kernel->steady);
    write_launches(json, "first", &kernel->first);
}

static void write_calls(struct json *json, const struct calls *calls)
{
    json_text(json, "kind", kind_names[calls->kind]);
    json_text(json, "api", calls->api);
    json_number(json, "count", calls->count);
    json_number(json, "captured", calls->captured);
    json_number(json, "failed", calls->failed);
    write_time(json, "call", &calls->call_ns);
    write_time(json, "blocked", &calls->blocked_ns);
}

static void write_copy(struct json *json, const void *record)
{
    const struct calls *calls = record;
    write_calls(json, calls);
    write_time(json, "exec", &calls->exec_ns);
    json_number(json, "bytes", amount_total(&calls->bytes));
    json_text(json, "direction", calls->direction);
    json_flag(json, "pageable", calls->tags & TAG_PAGEABLE);
}

static void write_wait(struct json *json, const void *record)
{
    const struct calls *calls = record;
    write_calls(json, calls);
    json_flag(json, "queue_full", calls->tags & TAG_QUEUE_FULL);
    json_flag(json, "blocking", calls->tags & TAG_BLOCKING);
    json_flag(json, "poll", calls->tags & TAG_POLL);
    json_list(json, "waited_for", &calls->waited_for, write_share);
}

static void write_other_calls(struct json *json, const void *record)
{
    const struct calls *calls = record;
    write_calls(json, calls);
    json_number(json, "bytes", amount_total(&calls->bytes));
}

static void write_evidence(struct json *json, const void *record)
{
    const struct finding *finding = record;
    json_open(json, "evidence", '{');
    for (size_t i = 0; i < MAX_EVIDENCE && finding->evidence[i].key; i++)
        json_number(json, finding->evidence[i].key, finding->evidence[i].value);
    json_close(json, '}');
}

/* A sum becomes a time object, under its column's key less `_ns`. */
static void write_cell(struct json *json, const struct column *column, const void *record)
{
    char *text = NULL;
    if (column->type == CELL_TIMES) {
        text = format_text("%.*s", (int)(strlen(column->key) - strlen("_ns")), column->key);
        write_time(json, text, cell_of(column, record));
    } else if (column->type == CELL_TALLY) {
        json_list(json, column->key, cell_of(column, record), write_share);
    } else if (column->type == CELL_FLAG) {
        json_flag(json, column->key, *(const bool *)cell_of(column, record));
    } else if (column->type == CELL_PER_MILLE) {
        json_tenths(json, column->key, cell_number(column, record));
    } else if (is_numeric(column)) {
        json_number(json, column->key, cell_number(column, record));
    } else {
        json_text(json, column->key, text = cell_text(column, record));
    }
    free(text);
}

static void write_sheet(struct json *json, const struct profile *profile, enum sheet_id id,
                        size_t rows)
{
    /* Tables whose objects are not their first release's columns, or hold more. */
    static const struct {
        void (*write_members)(struct json *json, const void *record);
        bool without_columns;
    } shapes[SHEET_COUNT] = {
        [SHEET_FINDINGS] = {write_evidence, false}, [SHEET_KERNELS] = {write_kernel, true},
        [SHEET_COPIES] = {write_copy, true},        [SHEET_WAITS] = {write_wait, true},
        [SHEET_CALLS] = {write_other_calls, true},  [SHEET_OTHER_CALLS] = {write_other_calls, true},
    };
    const struct sheet *sheet = &sheets[id];
    json_open(json, sheet->name, '[');
    const void *record = map_first(sheet_records(sheet, profile));
    for (size_t i = 0; record && i < rows; i++, record = map_next(record)) {
        json_open(json, NULL, '{');
        for (const struct column *column = sheet->columns; column->key; column++)
            if (!shapes[id].without_columns || column->is_added)
                write_cell(json, column, record);
        if (shapes[id].write_members)
            shapes[id].write_members(json, record);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_verdict(struct json *json, const struct profile *profile)
{
    const struct wall *wall = &profile->model.wall;
    json_open(json, "verdict", '{');
    json_text(json, "kind", profile->verdict.kind);
    json_text(json, "steady_kind", profile->verdict.steady_kind);
    json_text(json, "message", profile->verdict.message);
    json_number(json, "wall_ns", wall->whole.wall_ns);
    json_number(json, "steady_ns", wall->steady.wall_ns);
    json_number(json, "before_cuda_ns", wall->before_cuda_ns);
    json_number(json, "after_gpu_ns", wall->after_gpu_ns);
    json_flag(json, "estimated", wall->gpu_estimated);
    const struct pace *pace = &profile->model.pace;
    json_number(json, "steps", pace->count ? pace->count : UNMEASURED);
    json_number(json, "step_ns", pace->count ? pace->median_ns : UNMEASURED);
    json_number(json, "step_p95_ns", pace->count ? pace->p95_ns : UNMEASURED);
    json_close(json, '}');
}

void render_json(const struct profile *profile, const struct view *view, FILE *out)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_number(&json, "schema", REPORT_SCHEMA);
    json_text(&json, "version", SYNCPROF_VERSION);
    json_traces(&json, profile->processes, profile->process_count);
    json_warnings(&json, &profile->warnings);
    if (!view->only) {
        write_verdict(&json, profile);
        write_totals(&json, &profile->model.totals);
    }
    for (enum sheet_id id = 0; id < SHEET_COUNT; id++)
        if (view_shows(view, id))
            write_sheet(&json, profile, id, view_rows(view, &sheets[id], SIZE_MAX));
    json_close(&json, '}');
}
