#include "analysis/report/profile.h"

#include "analysis/model/audit.h"
#include "analysis/reader/reader.h"
#include "analysis/trace/load.h"

static bool read_rows(struct process *process, struct audit *audit, struct loader *loader,
                      struct reader *reader, struct problem *problem)
{
    struct row row;
    enum read_result result;
    while ((result = reader_next(reader, &row, problem)) == READ_OK) {
        if (!audit_add(audit, &row, problem))
            return false;
        if (row.kind != KIND_UNKNOWN &&
            (!process_add(process, &row, problem) || !loader_add(loader, &row, problem)))
            return false;
    }
    if (result == READ_FAILED)
        return false;
    process_finish(process);
    audit_finish(audit, reader_cut_line(reader));
    return true;
}

/* No real run comes near this. Within it, the analysis need not check its arithmetic. */
static bool is_beyond_belief(const struct profile *profile, const struct process *process,
                             const struct load_sums *sums)
{
    int64_t largest_ns = most(most(sums->api_ns, sums->exec_ns), process->calls_self_ns.sum);
    return most(most(largest_ns, process->latest_ns), profile->model.totals.wall_ns.sum) >
           LONGEST_STUDIED_NS;
}

static void study_trace(struct profile *profile, const struct process *process, struct trace *trace,
                        const struct load_sums *sums)
{
    const struct gpu *gpu = map_first(&process->gpus);
    struct study study = {.trace = trace,
                          .path = process->path,
                          .gpu = gpu ? gpu->name : "",
                          .selection = &profile->selection};
    study_begin(&study, process->wall_ns, is_beyond_belief(profile, process, sums));
    model_add(&profile->model, &study);
    findings_add_trace(&profile->findings, &study);
    study_release(&study);
    if (trace->sources_problem)
        warnings_add(&profile->warnings, WARNING_NO_SOURCE, process->path, 1, "%s",
                     trace->sources_problem);
}

static bool add_trace(struct profile *profile, const char *path, struct load_sums *sums,
                      struct problem *problem)
{
    struct reader *reader = reader_open(path, problem);
    if (!reader)
        return false;
    struct process *process = &profile->processes[profile->process_count++];
    process_init(process, path);
    struct audit audit = {.process = process, .warnings = &profile->warnings};
    struct trace trace;
    struct loader loader;
    loader_start(&loader, &trace, sums);

    bool added = read_rows(process, &audit, &loader, reader, problem) &&
                 (totals_add_process(&profile->model.totals, process) ||
                  FAIL(problem, 0, "the times or sizes are too large to add up"));
    audit_release(&audit);
    reader_close(reader);
    if (added)
        loader_finish(&loader, process->wall_ns);
    loader_release(&loader);
    if (added)
        study_trace(profile, process, &trace, sums);
    trace_release(&trace);
    return added;
}

struct profile *profile_load(char *const *paths, size_t count, const struct selection *selection)
{
    struct profile *profile = allocate_zeroed(sizeof *profile);
    profile->processes = allocate_array(count, sizeof *profile->processes);
    profile->selection = *selection;
    struct load_sums sums = {0};
    for (size_t i = 0; i < count; i++) {
        struct problem problem;
        if (!add_trace(profile, paths[i], &sums, &problem)) {
            problem_print(&problem, paths[i]);
            profile_free(profile);
            return NULL;
        }
    }
    model_finish(&profile->model);
    findings_finish(&profile->findings, &profile->model);
    profile->verdict = verdict_reach(&profile->model, &profile->findings);
    if (selection->name) {
        findings_narrow(&profile->findings, selection);
        timers_narrow(&profile->model.timers, selection);
    }
    slices_make(&profile->slices, &profile->model.wall);
    if (!profile->model.totals.calls && !selects_all(selection))
        warnings_add(&profile->warnings, WARNING_NOTHING_SELECTED, profile->processes->path, 1,
                     "the filters leave no call; a report without them shows the names and times "
                     "that there are");
    warnings_finish(&profile->warnings);
    return profile;
}

void profile_free(struct profile *profile)
{
    model_release(&profile->model);
    findings_release(&profile->findings);
    free(profile->verdict.message);
    map_clear(&profile->slices, NULL);
    warnings_release(&profile->warnings);
    for (size_t i = 0; i < profile->process_count; i++)
        process_release(&profile->processes[i]);
    free(profile->processes);
    free(profile);
}
