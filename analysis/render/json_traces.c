#include "analysis/render/json_traces.h"

#include "analysis/audit/warnings.h"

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
    json_number(json, "ranks", process->ranks);
    json_text(json, "driver", process->driver);
    json_list(json, "gpus", &process->gpus, write_gpu);
    json_number(json, "sample", process->sample);
    json_flag(json, "auto_sample", process->auto_sample);
    json_text(json, "timer", process->cupti || process->profiler ? TIMING_CUPTI : TIMING_EVENTS);
    json_text(json, "profiler", process->profiler);
    json_number(json, "cupti_until_ns", process->cupti_until_ns);
    json_number(json, "connections", process->connections);
    json_number(json, "busy_streams", process->busy_streams);
    json_flag(json, "complete", process->complete);
    json_number(json, "wall_ns", process->wall_ns);
    json_number(json, "recorded_ns", process->windows.recorded_ns);
    const struct part_count *parts = &process->windows.parts;
    json_number(json, "first_part", parts->count ? parts->first : UNMEASURED);
    json_number(json, "last_part", parts->count ? parts->last : UNMEASURED);
    json_number(json, "dropped_rows", process->dropped_rows);
    json_number(json, "dropped_timings", process->dropped_timings);
    json_number(json, "dropped_records", process->dropped_records);
    json_number(json, "unmatched_records", process->unmatched_records);
    json_close(json, '}');
}

static void write_warning(struct json *json, const void *record)
{
    const struct warning *warning = record;
    json_text(json, "kind", warning_kind_name(warning->kind));
    json_text(json, "path", warning->path);
    json_number(json, "count", warning->count);
    char *message = warning_text(warning, false);
    json_text(json, "message", message);
    free(message);
}

void json_traces(struct json *json, const struct process *processes, size_t count)
{
    json_open(json, "traces", '[');
    for (size_t i = 0; i < count; i++)
        write_process(json, &processes[i]);
    json_close(json, ']');
}

void json_warnings(struct json *json, const struct map *warnings)
{
    json_list(json, "warnings", warnings, write_warning);
}
