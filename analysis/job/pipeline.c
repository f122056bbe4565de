#include "analysis/job/pipeline.h"

#include "analysis/audit/audit.h"
#include "analysis/audit/warnings.h"
#include "analysis/input/csv/reader.h"

static bool read_rows(const struct pipeline *pipeline, struct process *process, struct audit *audit,
                      struct loader *loader, struct reader *reader, struct problem *problem)
{
    struct row row;
    enum read_result result;
    while ((result = reader_next(reader, &row, problem)) == READ_OK) {
        if (!audit_add(audit, &row, problem))
            return false;
        if (row.kind == KIND_UNKNOWN)
            continue;
        if (!process_add(process, &row, problem) || !loader_add(loader, &row, problem))
            return false;
        if (pipeline->see_row && !pipeline->see_row(pipeline->context, &row, loader, problem))
            return false;
    }
    return result == READ_END;
}

/* No real run comes near this. Within it, the analysis need not check its arithmetic. */
static bool is_beyond_belief(const struct pipeline *pipeline, const struct process *process)
{
    const struct load_sums *sums = &pipeline->sums;
    int64_t largest_ns = most(most(sums->api_ns, sums->exec_ns), process->calls_self_ns.sum);
    return most(most(largest_ns, process->latest_ns), pipeline->totals->wall_ns.sum) >
           LONGEST_STUDIED_NS;
}

static void study_trace(struct pipeline *pipeline, const struct process *process,
                        struct trace *trace)
{
    const struct gpu *gpu = map_first(&process->gpus);
    struct study study = {.trace = trace,
                          .path = process->path,
                          .gpu = gpu ? gpu->name : "",
                          .windows = &process->windows,
                          .wall.hang = process->hang,
                          .selection = pipeline->selection};
    study_begin(&study, process->wall_ns, is_beyond_belief(pipeline, process));
    pipeline->take(pipeline->context, process, &study);
    study_release(&study);
    if (trace->sources_problem)
        warnings_add(pipeline->warnings, WARNING_NO_SOURCE, process->path, 1, "%s",
                     trace->sources_problem);
}

static bool run_on_file(struct pipeline *pipeline, struct process *process, struct problem *problem)
{
    struct reader *reader = reader_open(process->path, problem);
    if (!reader)
        return false;
    struct audit audit = {.process = process, .warnings = pipeline->warnings};
    struct trace trace;
    struct loader loader;
    loader_start(&loader, &trace, &pipeline->sums);

    bool read = read_rows(pipeline, process, &audit, &loader, reader, problem);
    if (read)
        process_finish(process);
    else
        reader_blame(reader, problem);
    read = read &&
           (totals_add_process(pipeline->totals, process) ||
            FAIL(problem, 0, "the times or sizes are too large to add up")) &&
           loader_finish(&loader, process->wall_ns, problem);
    if (read) {
        audit_finish(&audit, &trace, reader_ending(reader));
        process->hang = audit_describe_hang(&audit);
    }
    audit_release(&audit);
    reader_close(reader);
    loader_release(&loader);
    if (read)
        study_trace(pipeline, process, &trace);
    trace_release(&trace);
    return read;
}

bool pipeline_run(struct pipeline *pipeline, struct process *process)
{
    struct problem problem;
    if (run_on_file(pipeline, process, &problem))
        return true;
    problem_print(&problem, process->path);
    return false;
}
