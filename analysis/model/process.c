#include "analysis/model/process.h"

#include "analysis/trace/call.h"

#include <time.h>

/* In 2116. A trace's times can be added to any origin up to this. */
#define LATEST_ORIGIN_NS (INT64_MAX / 2)

void process_init(struct process *process, const char *path)
{
    *process = (struct process){
        .path = copy_text(path),
        .pid = UNMEASURED,
        .sample = UNMEASURED,
        .dropped_rows = UNMEASURED,
        .dropped_timings = UNMEASURED,
        .writer_cpu_ns = UNMEASURED,
        .gpu_cost_ns = UNMEASURED,
        .connections = UNMEASURED,
        .busy_streams = UNMEASURED,
        .sites = UNMEASURED,
        .clocks = UNMEASURED,
        .launch_blocking = UNMEASURED,
        .rank_number = UNMEASURED,
        .ranks = UNMEASURED,
        .origin_ns = UNMEASURED,
        .run = UNMEASURED,
        .wall_ns = UNMEASURED,
        .self_ns = UNMEASURED,
        .latest_ns = UNMEASURED,
    };
}

static void replace_text(char **field, const char *text)
{
    free(*field);
    *field = *text ? copy_text(text) : NULL;
}

static void add_gpu(struct process *process, const struct row *row)
{
    if (!*row->detail || map_find(&process->gpus, &row->device, sizeof row->device))
        return;
    struct gpu *gpu = map_add(&process->gpus, &row->device, sizeof row->device, sizeof *gpu);
    *gpu = (struct gpu){row->device, copy_text(row->detail)};
}

/* There is a row for each time that it rose, and rows may be in any order. */
static bool add_rising(int64_t *largest, const char *key, const struct row *row,
                       struct problem *problem)
{
    int64_t count = UNMEASURED;
    if (!number_read(row->detail, &count, key, row->line, problem))
        return false;
    *largest = most(*largest, count);
    return true;
}

static bool is_auto(const char *text)
{
    static const char *const words[] = {TRACE_AUTO_SAMPLE};
    return find_word(text, strlen(text), words, 1) == 0;
}

/* UNMEASURED unless it is as it was written. */
static int64_t origin_of(const char *text)
{
    struct tm utc = {0};
    const char *fraction = strptime(text, "%Y-%m-%dT%H:%M:%S.", &utc);
    int64_t seconds = fraction ? timegm(&utc) : -1;
    if (seconds < 0 || seconds > LATEST_ORIGIN_NS / SECOND || strspn(fraction, "0123456789") != 9)
        return UNMEASURED;
    return seconds * SECOND + strtoll(fraction, NULL, 10);
}

/* These only add to what a report says, so one that makes no sense is taken as absent. */
static void add_circumstance(struct process *process, const struct row *row)
{
    const struct {
        const char *key;
        int64_t *number;
    } fields[] = {{"rank", &process->rank_number},
                  {"ranks", &process->ranks},
                  {"sites", &process->sites},
                  {"clocks", &process->clocks},
                  {"launch_blocking", &process->launch_blocking}};
    struct problem ignored;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (row_is_meta(row, fields[i].key) &&
            !number_read(row->detail, fields[i].number, fields[i].key, row->line, &ignored))
            *fields[i].number = UNMEASURED;
    if (row_is_meta(row, "origin"))
        process->origin_ns = origin_of(row->detail);
}

static bool add_meta(struct process *process, const struct row *row, struct problem *problem)
{
    const struct {
        const char *key;
        char **text;
        int64_t *number;
    } fields[] = {
        {"command", .text = &process->command},
        {"host", .text = &process->host},
        {"job", .text = &process->job},
        {"launch", .text = &process->launch},
        {"version", .text = &process->version},
        {"rank", .text = &process->rank},
        {"driver", .text = &process->driver},
        {"write_error", .text = &process->write_error},
        {"sample", .number = &process->sample},
        {"dropped_timings", .number = &process->dropped_timings},
        {"self_ns", .number = &process->self_ns},
        {"writer_cpu_ns", .number = &process->writer_cpu_ns},
        {"gpu_cost_ns", .number = &process->gpu_cost_ns},
        {"connections", .number = &process->connections},
        {"end", .number = &process->wall_ns},
    };

    add_circumstance(process, row);
    process->complete |= row_is_meta(row, "end");
    if (row_is_meta(row, "gpu"))
        add_gpu(process, row);
    if (row_is_meta(row, "busy_streams"))
        return add_rising(&process->busy_streams, "busy_streams", row, problem);
    if (row_is_meta(row, "dropped_rows"))
        return add_rising(&process->dropped_rows, "dropped_rows", row, problem);
    if (row_is_meta(row, "sample") && is_auto(row->detail))
        return process->auto_sample = true;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!row_is_meta(row, fields[i].key))
            continue;
        if (fields[i].number)
            return number_read(row->detail, fields[i].number, fields[i].key, row->line, problem);
        replace_text(fields[i].text, row->detail);
    }
    return true;
}

/* False if the span ends past what 64 bits hold. */
static bool note_span(struct process *process, int64_t start_ns, int64_t length_ns)
{
    int64_t end_ns = start_ns;
    if (start_ns != UNMEASURED && length_ns != UNMEASURED &&
        __builtin_add_overflow(start_ns, length_ns, &end_ns))
        return false;
    if (end_ns > process->latest_ns)
        process->latest_ns = end_ns;
    return true;
}

bool process_add(struct process *process, const struct row *row, struct problem *problem)
{
    if (process->pid == UNMEASURED)
        process->pid = row->pid;
    if (row->kind == KIND_META)
        return add_meta(process, row, problem) && windows_add(&process->windows, row, problem);

    process->works |= is_launch_kind(row->kind) || is_copy_kind(row->kind);
    /* A pending row's cost appears again in its final row. */
    int64_t self_ns = row->kind == KIND_PENDING ? UNMEASURED : row->self_ns;
    if (note_span(process, row->start_ns, row->api_ns) &&
        note_span(process, row->gpu_start_ns, row->exec_ns) &&
        amount_add(&process->calls_self_ns, exact_sample(self_ns)))
        return true;
    return FAIL(problem, row->line, "the times are too large to add up");
}

static int by_device(const void *left, const void *right)
{
    const struct gpu *a = left, *b = right;
    return (a->device > b->device) - (a->device < b->device);
}

void process_finish(struct process *process)
{
    if (process->wall_ns == UNMEASURED)
        process->wall_ns = process->latest_ns;
    if (process->self_ns == UNMEASURED && process->calls_self_ns.measured)
        process->self_ns = process->calls_self_ns.sum;
    windows_finish(&process->windows, process->wall_ns);
    map_sort(&process->gpus, by_device);
}

static void release_gpu(void *record)
{
    struct gpu *gpu = record;
    free(gpu->name);
}

void process_release(struct process *process)
{
    free(process->path);
    free(process->command);
    free(process->host);
    free(process->job);
    free(process->launch);
    free(process->rank);
    free(process->version);
    free(process->driver);
    free(process->write_error);
    free(process->hang);
    windows_release(&process->windows);
    map_clear(&process->gpus, release_gpu);
}
