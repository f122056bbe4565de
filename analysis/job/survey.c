#include "analysis/job/survey.h"

#include "analysis/audit/warnings.h"
#include "analysis/input/rows.h"
#include "analysis/input/stream.h"
#include "analysis/job/checks.h"
#include "analysis/job/runs.h"
#include "analysis/job/tuning.h"
#include "analysis/support/threads.h"

struct scan {
    struct process *process;
    struct collectives collectives;
    struct catalog labels;
    UT_string key;
    bool is_tried, is_read;
};

static enum row_answer take_row(void *context, const struct row *row, struct problem *problem)
{
    struct scan *scan = context;
    if (row->kind == KIND_UNKNOWN)
        return ROW_TAKEN;
    collectives_scan(&scan->collectives, row, &scan->labels, &scan->key);
    return process_add(scan->process, row, problem) ? ROW_TAKEN : ROW_REFUSED;
}

bool survey_may_read_aside(const char *path)
{
    return input_can_be_read_again(path) && rows_read(path, NULL, NULL, NULL, &(struct problem){0});
}

/* What is wrong with a file is told when its turn comes. */
static void scan_file(void *context, size_t index)
{
    struct scan *scan = (struct scan *)context + index;
    struct process *process = scan->process;
    if (scan->is_tried || (!thread_is_main() && !survey_may_read_aside(process->path)))
        return;
    scan->is_tried = true;
    utstring_init(&scan->key);
    process_restart(process);
    scan->is_read = rows_read(process->path, take_row, scan, NULL, &(struct problem){0});
    utstring_done(&scan->key);
    if (!scan->is_read)
        return;
    process_finish(process);
    collectives_finish(&scan->collectives, &scan->labels);
}

static bool can_add(const struct job_survey *survey, const struct process *process)
{
    return (survey->run == UNMEASURED || process->run == survey->run) &&
           input_can_be_read_again(process->path);
}

/* Reads the survey's traces from `first` on into the same places of `processes`, one on each core,
 * and adds them in their order. */
static void add_files(struct matching *matching, const struct job_survey *survey, size_t first,
                      struct process *processes, const char *suspect)
{
    while (first < survey->count) {
        struct scan scans[MAX_THREADS + 1];
        size_t count = 0;
        for (size_t room = 1 + threads_spare(); first < survey->count && count < room; first++)
            if (can_add(survey, &survey->processes[first]))
                scans[count++] = (struct scan){&processes[first], .collectives.suspect = suspect};
        threads_share(count, scan_file, scans);
        for (size_t i = 0; i < count; i++) {
            scan_file(scans, i);
            if (scans[i].is_read)
                matching_add(matching, scans[i].process, &scans[i].collectives);
            collectives_release(&scans[i].collectives);
            labels_clear(&scans[i].labels);
        }
    }
}

static bool is_one_run(const struct job_survey *survey)
{
    struct map unheard = {0};
    runs_find_true_ranks(survey->processes, survey->count, false);
    bool is_one = runs_number(survey->processes, survey->count) == 1 &&
                  !check_restarts(survey->processes, survey->count, 0, &unheard);
    warnings_release(&unheard);
    return is_one;
}

void survey_match(struct job_survey *survey, const struct process *process, struct collectives *all)
{
    if (!all->count)
        return;
    if (!survey->is_done) {
        survey->is_done = true;
        matching_add(&survey->matching, process, all);
        add_files(&survey->matching, survey, (size_t)(process - survey->processes) + 1,
                  survey->processes, survey->suspect);
        if (survey->run == UNMEASURED && !is_one_run(survey))
            matching_release(&survey->matching);
    }
    matching_apply(&survey->matching, process, all);
}

bool survey_shows_waiting(const struct job_survey *survey, const char *kernel)
{
    for (size_t i = 0; i < survey->count; i++)
        if (!input_can_be_read_again(survey->processes[i].path))
            return false;
    struct matching matching = {0};
    struct process *again = allocate_array(survey->count, sizeof *again);
    for (size_t i = 0; i < survey->count; i++)
        process_init(&again[i], survey->processes[i].path);
    add_files(&matching, survey, 0, again, kernel);
    int64_t matched = 0;
    for (uint32_t i = 0; i < matching.match_count; i++)
        matched += matching.matches[i].timed > 1;
    bool waits = reaches(matched, BOUND_PERCENT, matching.match_count);
    matching_release(&matching);
    for (size_t i = 0; i < survey->count; i++)
        process_release(&again[i]);
    free(again);
    return waits;
}
