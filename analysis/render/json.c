/* The report for scripts. Keys are permanent: add to them, and list them in docs/commands.md. */
#include "analysis/render/formats.h"

#include "analysis/render/json_writer.h"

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

static void write_distribution(struct json *json, const char *key, const struct distribution *times)
{
    json_open(json, key, '{');
    write_time_members(json, &times->amount);
    json_number(json, "median_ns", times->median);
    json_number(json, "p95_ns", times->p95);
    json_close(json, '}');
}

/* Writes a map as a list of objects. */
static void write_list(struct json *json, const char *key, const struct map *records,
                       void (*write_members)(struct json *json, const void *record))
{
    json_open(json, key, '[');
    for (const void *record = map_first(records); record; record = map_next(record)) {
        json_open(json, NULL, '{');
        write_members(json, record);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_gpu(struct json *json, const void *record)
{
    const struct gpu *gpu = record;
    json_number(json, "device", gpu->device);
    json_text(json, "name", gpu->name);
}

static void write_process(struct json *json, const struct process *process)
{
    json_open(json, NULL, '{');
    json_text(json, "path", process->path);
    json_text(json, "command", process->command);
    json_text(json, "host", process->host);
    json_number(json, "pid", process->pid);
    json_text(json, "job", process->job);
    json_text(json, "rank", process->rank);
    json_text(json, "driver", process->driver);
    write_list(json, "gpus", &process->gpus, write_gpu);
    json_number(json, "sample", process->sample);
    json_flag(json, "auto_sample", process->auto_sample);
    json_number(json, "connections", process->connections);
    json_number(json, "busy_streams", process->busy_streams);
    json_flag(json, "complete", process->complete);
    json_number(json, "wall_ns", process->wall_ns);
    json_number(json, "dropped_rows", process->dropped_rows);
    json_number(json, "dropped_timings", process->dropped_timings);
    json_close(json, '}');
}

static void write_warning(struct json *json, const void *record)
{
    const struct warning *warning = record;
    json_text(json, "kind", warning_kind_name(warning->kind));
    json_text(json, "path", warning->path);
    json_number(json, "count", warning->count);
    json_text(json, "message", warning->message);
}

static void write_totals(struct json *json, const struct totals *totals)
{
    json_open(json, "totals", '{');
    json_number(json, "wall_ns", amount_total(&totals->wall_ns));
    json_number(json, "steady_launches", totals->steady_launches);
    json_number(json, "first_launches", totals->first_launches);
    json_number(json, "copies", totals->copies);
    json_number(json, "waits", totals->waits);
    json_number(json, "captured", totals->captured);
    json_number(json, "failed", totals->failed);
    write_time(json, "launch_overhead", &totals->launch_overhead_ns);
    write_time(json, "kernel_exec", &totals->kernel_exec_ns);
    write_time(json, "copy_exec", &totals->copy_exec_ns);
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
}

static void write_other_calls(struct json *json, const void *record)
{
    const struct calls *calls = record;
    write_calls(json, calls);
    json_number(json, "bytes", amount_total(&calls->bytes));
}

void render_json(const struct profile *profile, FILE *out)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_number(&json, "schema", REPORT_SCHEMA);
    json_text(&json, "version", SYNCPROF_VERSION);
    json_open(&json, "traces", '[');
    for (size_t i = 0; i < profile->process_count; i++)
        write_process(&json, &profile->processes[i]);
    json_close(&json, ']');
    write_list(&json, "warnings", &profile->warnings, write_warning);
    write_totals(&json, &profile->totals);
    /* The model has no rules that make findings, but scripts may count on the key. */
    json_open(&json, "findings", '[');
    json_close(&json, ']');
    write_list(&json, "kernels", &profile->kernels, write_kernel);
    write_list(&json, "copies", &profile->copies, write_copy);
    write_list(&json, "waits", &profile->waits, write_wait);
    write_list(&json, "other_calls", &profile->other_calls, write_other_calls);
    json_close(&json, '}');
}
