#include "analysis/job/pipeline.h"

#include "analysis/audit/audit.h"
#include "analysis/audit/warnings.h"
#include "analysis/input/rows.h"
#include "analysis/support/progress.h"
#include "analysis/support/threads.h"
#include "analysis/support/units.h"

/* So that a trace that is read ahead takes some 60 MiB at most. A longer one keeps the cores busy
 * by itself. */
#define MOST_ROWS_AHEAD 400000

/* One trace on its way in. Until it is finished it shares nothing, so any thread may read it. */
struct intake {
    struct process process;
    struct trace trace;
    struct audit audit;
    struct loader loader;
    struct load_sums sums;
    struct map warnings;
    int64_t rows, most_rows;
    bool is_read;
    struct ending ending;
    struct problem problem;
};

static enum row_answer take_row(void *context, const struct row *row, struct problem *problem)
{
    struct intake *intake = context;
    if (++intake->rows > intake->most_rows)
        return ROW_IS_LAST_WANTED;
    bool is_taken = audit_add(&intake->audit, row, problem) &&
                    (row->kind == KIND_UNKNOWN || (process_add(&intake->process, row, problem) &&
                                                   loader_add(&intake->loader, row, problem)));
    return is_taken ? ROW_TAKEN : ROW_REFUSED;
}

static struct intake *intake_new(const struct pipeline *pipeline, const char *path,
                                 int64_t most_rows)
{
    struct intake *intake = allocate_zeroed(sizeof *intake);
    process_init(&intake->process, path);
    intake->audit = (struct audit){.process = &intake->process, .warnings = &intake->warnings};
    intake->sums = pipeline->sums;
    intake->most_rows = most_rows;
    loader_start(&intake->loader, &intake->trace, &intake->sums);
    intake->trace.collectives.suspect = pipeline->survey ? pipeline->survey->suspect : NULL;
    return intake;
}

static void intake_read(struct intake *intake)
{
    intake->is_read =
        rows_read(intake->process.path, take_row, intake, &intake->ending, &intake->problem);
}

static void intake_discard(struct intake *intake)
{
    audit_release(&intake->audit);
    loader_release(&intake->loader);
    trace_release(&intake->trace);
    warnings_release(&intake->warnings);
    process_release(&intake->process);
    free(intake);
}

static void read_ahead(void *context)
{
    struct intake *intake = context;
    if (survey_may_read_aside(intake->process.path))
        intake_read(intake);
}

/* Gives what was read to `process` and the pipeline, and links the trace. */
static bool intake_finish(struct intake *intake, struct pipeline *pipeline, struct process *process)
{
    intake->process.run = process->run;
    intake->process.goes_by_comm = process->goes_by_comm;
    process_release(process);
    *process = intake->process;
    for (const struct warning *each = map_first(&intake->warnings); each; each = map_next(each))
        warnings_add(pipeline->warnings, each->kind, each->path, each->count, "%s", each->message);
    warnings_release(&intake->warnings);
    intake->audit.process = process;
    intake->audit.warnings = pipeline->warnings;
    if (!intake->is_read)
        return false;

    process_finish(process);
    if (!totals_add_process(pipeline->totals, process))
        return FAIL(&intake->problem, 0, "the times or sizes are too large to add up");
    if (!loader_finish(&intake->loader, process, &intake->problem))
        return false;
    pipeline->sums = intake->sums;
    audit_finish(&intake->audit, &intake->trace, intake->ending);
    process->hang = audit_describe_hang(&intake->audit);
    int64_t stalled_ns = up_to(intake->trace.stalled_self_ns, process->self_ns);
    process->self_ns -= stalled_ns;
    pipeline->totals->profiler_ns.sum -= stalled_ns;
    return true;
}

/* No real run comes near this. Within it, the analysis need not check its arithmetic. */
static bool is_beyond_belief(const struct pipeline *pipeline, const struct process *process)
{
    const struct load_sums *sums = &pipeline->sums;
    int64_t largest_ns = most(most(sums->api_ns, sums->exec_ns), process->calls_self_ns.sum);
    return most(most(largest_ns, process->latest_ns),
                most(process->wall_ns, pipeline->totals->wall_ns.sum)) > LONGEST_STUDIED_NS;
}

static void study_trace(struct pipeline *pipeline, const struct process *process,
                        struct trace *trace, bool has_lost_rows)
{
    const struct gpu *gpu = map_first(&process->gpus);
    struct study study = {.trace = trace,
                          .path = process->path,
                          .pid = process->pid,
                          .gpu = gpu ? gpu->name : "",
                          .windows = &process->windows,
                          .by_cupti = !used_events(process),
                          .is_cut = !process->complete,
                          .lacks_rows = has_lost_rows || process->dropped_rows > 0,
                          .timeless = is_beyond_belief(pipeline, process),
                          .wall.hang = process->hang,
                          .selection = pipeline->selection};
    progress_show(input_name(process->path), 1, 1);
    study_begin(&study, process->wall_ns);
    if (!pipeline->is_silent)
        progress_erase();
    pipeline->most_steps = (uint32_t)most(pipeline->most_steps, study.steps.count);
    pipeline->take(pipeline->context, process, &study);
    study_release(&study);
    progress_erase();
    if (trace->sources_problem)
        warnings_add(pipeline->warnings, WARNING_NO_SOURCE, process->path, 1, "%s",
                     trace->sources_problem);
}

/* Whatever keeps the next from being read whole is met again when its turn comes. */
static void study_and_read_ahead(struct pipeline *pipeline, const struct process *process,
                                 struct intake *intake, bool has_lost_rows,
                                 const struct process *next)
{
    struct intake *ahead = next && intake->rows <= MOST_ROWS_AHEAD && threads_spare()
                               ? intake_new(pipeline, next->path, MOST_ROWS_AHEAD)
                               : NULL;
    struct thread thread;
    bool is_started = ahead && thread_start(&thread, read_ahead, ahead);
    study_trace(pipeline, process, &intake->trace, has_lost_rows);
    if (is_started)
        thread_join(&thread);
    if (ahead && ahead->is_read && ahead->rows <= ahead->most_rows)
        pipeline->ahead = ahead;
    else if (ahead)
        intake_discard(ahead);
}

bool pipeline_run_before(struct pipeline *pipeline, struct process *process,
                         const struct process *next)
{
    struct intake *intake = pipeline->ahead;
    pipeline->ahead = NULL;
    if (intake && strcmp(intake->process.path, process->path) != 0) {
        intake_discard(intake);
        intake = NULL;
    }
    if (!intake)
        intake_read(intake = intake_new(pipeline, process->path, INT64_MAX));
    bool is_read = intake_finish(intake, pipeline, process);
    bool has_lost_rows = intake->audit.census.recorded_rows > intake->audit.census.rows;
    audit_release(&intake->audit);
    loader_release(&intake->loader);
    if (is_read && pipeline->survey)
        survey_match(pipeline->survey, process, &intake->trace.collectives);
    if (is_read)
        study_and_read_ahead(pipeline, process, intake, has_lost_rows, next);
    else
        problem_print(&intake->problem, process->path);
    trace_release(&intake->trace);
    free(intake);
    return is_read;
}

bool pipeline_run(struct pipeline *pipeline, struct process *process)
{
    return pipeline_run_before(pipeline, process, NULL);
}

void pipeline_warn_of_no_step(const struct pipeline *pipeline, const char *path)
{
    if (pipeline->selection->per && !pipeline->most_steps)
        warnings_add(pipeline->warnings, WARNING_NOTHING_SELECTED, path, 1,
                     "--per finds no steps, since no range named `%s` ended; report --table ranges "
                     "lists those that there are",
                     pipeline->selection->per);
}

void pipeline_warn_of_no_call(const struct pipeline *pipeline, const char *path)
{
    if (pipeline->selection->first_step > pipeline->most_steps)
        warnings_add(pipeline->warnings, WARNING_NOTHING_SELECTED, path, 1,
                     "--step leaves no call, since there %s %s %s",
                     plural(pipeline->most_steps, "is", "are"),
                     pipeline->most_steps ? units_count(pipeline->most_steps).text : "no",
                     plural(pipeline->most_steps, "step", "steps"));
    else if (!selects_all(pipeline->selection))
        warnings_add(pipeline->warnings, WARNING_NOTHING_SELECTED, path, 1,
                     "the filters leave no call; a report without them shows the names and times "
                     "that there are");
}
