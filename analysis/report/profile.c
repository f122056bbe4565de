#include "analysis/report/profile.h"

#include "analysis/model/examine.h"

static void take_trace(void *context, const struct process *process, struct study *study)
{
    (void)process;
    struct profile *profile = context;
    model_add(&profile->model, study);
    findings_add_trace(&profile->findings, study);
}

struct profile *profile_load(char *const *paths, size_t count, const struct selection *selection)
{
    struct profile *profile = allocate_zeroed(sizeof *profile);
    profile->processes = allocate_array(count, sizeof *profile->processes);
    profile->selection = *selection;
    struct examiner examiner = {.selection = &profile->selection,
                                .warnings = &profile->warnings,
                                .totals = &profile->model.totals,
                                .take = take_trace,
                                .context = profile};
    for (size_t i = 0; i < count; i++) {
        struct process *process = &profile->processes[profile->process_count++];
        process_init(process, paths[i]);
        if (!examine(&examiner, process)) {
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
