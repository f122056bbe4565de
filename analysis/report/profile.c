#include "analysis/report/profile.h"

#include "analysis/audit/timer.h"
#include "analysis/job/checks.h"
#include "analysis/job/pipeline.h"
#include "analysis/job/runs.h"
#include "analysis/report/sketches.h"
#include "analysis/support/threads.h"
#include "analysis/support/units.h"

/* These only read the study, and each writes to its own part of the profile, so they may run side
 * by side. The longest come first. */
enum pass {
    FINDINGS_PASS,
    BREAKDOWN_PASS,
    FIRST_MODEL_PASS,
    JOB_PASS = FIRST_MODEL_PASS + MODEL_PART_COUNT,
    PASS_COUNT
};

struct passes {
    struct profile *profile;
    const struct process *process;
    const struct study *study;
    bool gives_steps;
};

static void run_pass(void *context, size_t pass)
{
    const struct passes *passes = context;
    struct profile *profile = passes->profile;
    if (pass == FINDINGS_PASS)
        findings_add_trace(&profile->findings, passes->study);
    else if (pass == BREAKDOWN_PASS)
        breakdown_add(&profile->model.breakdown, passes->study, passes->gives_steps);
    else if (pass == JOB_PASS)
        job_add(&profile->job, passes->process, passes->study);
    else
        model_add(&profile->model, (enum model_part)(pass - FIRST_MODEL_PASS), passes->study,
                  passes->process->works);
}

static void take_trace(void *context, const struct process *process, struct study *study)
{
    struct profile *profile = context;
    struct passes passes = {profile, process, study,
                            step_tables_offer(&profile->steps, process, study)};
    threads_share_if_long(study->trace->call_count, PASS_COUNT, run_pass, &passes);
    if (passes.gives_steps) {
        profile->model.pace = study->pace;
        free(profile->job_steps);
        profile->job_steps = lockstep_numbers(&profile->job.survey.matching, study);
    }
    if (profile->for_timelines)
        sketches_note(profile, process, study);
}

static void finish_job(struct profile *profile)
{
    struct process *processes = profile->processes;
    size_t count = profile->process_count;
    runs_find_true_ranks(processes, count, false);
    size_t runs = runs_number(processes, count);
    check_job(processes, count, "its calls count twice", &profile->warnings);
    bool has_ranks = false;
    for (size_t i = 0; i < count; i++)
        has_ranks |= processes[i].rank_number > 0;
    if (runs > 1 && has_ranks)
        warnings_add(&profile->warnings, WARNING_SEVERAL_RUNS, "", 1,
                     "the traces are from %zu runs, which are summed; give one run's to find its "
                     "straggler",
                     runs);
    job_finish(&profile->job,
               runs == 1 && !check_restarts(processes, count, 0, &profile->warnings));
    for (struct step_row *row = map_first(&profile->steps.steps); row; row = map_next(row))
        row->last_rank = last_rank_in(&profile->job, profile->job_steps[row->index - 1]);
}

static void warn_of_closed_graphs(struct profile *profile)
{
    const struct model *model = &profile->model;
    int64_t graphs_ns = 0;
    for (const struct kernel *each = map_first(&model->kernels); each; each = map_next(each))
        graphs_ns += each->kind == KIND_GRAPH ? each->exec_ns.sum : 0;
    int64_t all_ns = model->totals.kernel_exec_ns.sum + model->totals.copy_exec_ns.sum;
    if (!reaches(graphs_ns, CLOSED_GRAPHS_PERCENT, all_ns) || profile->selection.name)
        return;
    char *remedy = NULL;
    for (size_t i = 0; i < profile->process_count && !remedy; i++)
        remedy = profile->processes[i].works ? why_no_nodes(&profile->processes[i]) : NULL;
    if (remedy)
        warnings_add(&profile->warnings, WARNING_CLOSED_GRAPHS, "", 1,
                     "graphs have %s of the GPU's time, and were timed only as a whole%s",
                     units_share(graphs_ns, all_ns).text, remedy);
    free(remedy);
}

static void warn_of_traced_launches(struct profile *profile)
{
    int64_t traced_ns = graphs_traced_ns(&profile->model.graphs);
    if (reaches(traced_ns, NOTABLE_PERCENT, working_ns(&profile->model.wall)))
        warnings_add(&profile->warnings, WARNING_TRACED_LAUNCHES, "", 1,
                     "graphs' launches took the host %s, and much of that may be CUPTI's cost of "
                     "tracing their nodes; --timing events gives their own overhead",
                     units_time(traced_ns).text);
}

static struct profile *load(char *const *paths, size_t count, const struct selection *selection,
                            bool for_timelines, const char *suspect)
{
    struct profile *profile = allocate_zeroed(sizeof *profile);
    profile->processes = allocate_array(count, sizeof *profile->processes);
    profile->selection = *selection;
    profile->for_timelines = for_timelines;
    profile->job.alone = count == 1;
    profile->job.survey =
        (struct job_survey){profile->processes, count, .run = UNMEASURED, .suspect = suspect};
    for (; profile->process_count < count; profile->process_count++)
        process_init(&profile->processes[profile->process_count], paths[profile->process_count]);
    struct pipeline pipeline = {.selection = &profile->selection,
                                .warnings = &profile->warnings,
                                .totals = &profile->model.totals,
                                .take = take_trace,
                                .context = profile,
                                .survey = &profile->job.survey,
                                .is_silent = true};
    for (size_t i = 0; i < count; i++) {
        struct process *process = &profile->processes[i];
        if (!pipeline_run_before(&pipeline, process, i + 1 < count ? process + 1 : NULL)) {
            profile_free(profile);
            return NULL;
        }
    }
    model_finish(&profile->model);
    finish_job(profile);
    findings_finish(&profile->findings, &profile->model, &profile->job);
    profile->verdict = verdict_reach(&profile->model, &profile->findings, &profile->job);
    if (selection->name) {
        findings_narrow(&profile->findings, selection);
        timers_narrow(&profile->model.timers, selection);
    }
    slices_make(&profile->slices, &profile->model.wall);
    warn_of_closed_graphs(profile);
    warn_of_traced_launches(profile);
    if (!profile->model.totals.calls && !profile->model.totals.nodes)
        pipeline_warn_of_no_call(&pipeline, profile->processes->path);
    pipeline_warn_of_no_step(&pipeline, profile->processes->path);
    int64_t unlisted = profile->model.pace.count - (int64_t)map_count(&profile->steps.steps);
    if (selection->most_listed && unlisted)
        warnings_add(&profile->warnings, WARNING_MANY_STEPS, "", unlisted,
                     "beyond the first %s, and not slow, had no row; --table steps or --limit all "
                     "lists every one",
                     units_count(selection->most_listed).text);
    warnings_finish(&profile->warnings);
    return profile;
}

struct profile *profile_load(char *const *paths, size_t count, const struct selection *selection,
                             bool for_timelines)
{
    struct profile *profile = load(paths, count, selection, for_timelines, NULL);
    if (!profile || !profile->job.straggler.waiting_kernel)
        return profile;
    /* Every figure has taken that kernel for work. */
    char *kernel = copy_text(profile->job.straggler.waiting_kernel);
    profile_free(profile);
    profile = load(paths, count, selection, for_timelines, kernel);
    free(kernel);
    return profile;
}

void profile_free(struct profile *profile)
{
    step_plot_release(&profile->plot);
    album_release(&profile->album);
    trace_cache_release(&profile->cache);
    map_clear(&profile->first_readings, NULL);
    model_release(&profile->model);
    job_release(&profile->job);
    findings_release(&profile->findings);
    free(profile->verdict.message);
    map_clear(&profile->slices, NULL);
    free(profile->job_steps);
    step_tables_release(&profile->steps);
    warnings_release(&profile->warnings);
    for (size_t i = 0; i < profile->process_count; i++)
        process_release(&profile->processes[i]);
    free(profile->processes);
    free(profile);
}
