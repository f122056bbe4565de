#include "analysis/timeline/timeline.h"

#include "analysis/audit/warnings.h"
#include "analysis/input/stream.h"
#include "analysis/job/checks.h"
#include "analysis/job/pipeline.h"
#include "analysis/job/runs.h"
#include "analysis/timeline/draft.h"
#include "analysis/timeline/drawing.h"
#include "analysis/timeline/lineup.h"

#include <inttypes.h>

struct timeline {
    size_t count;
    const char *output;
    struct process *processes;
    bool *surveyed; /* so it is read in full only once the output has begun */
    struct seat *seats;
    struct pipeline pipeline;
    struct totals totals;
    struct map warnings;
    struct draft draft;
    struct chrome_json json;
    bool any_selected, failed;
};

static void read_from(struct timeline *timeline, size_t first);

/* Whether its times leave room for the arithmetic. */
static bool is_drawable(const struct process *process)
{
    return most(process->latest_ns, process->wall_ns) <= LONGEST_STUDIED_NS;
}

static void warn_of_undrawn(struct timeline *timeline, const struct process *process,
                            const struct trace *trace)
{
    if (!is_drawable(process))
        warnings_add(&timeline->warnings, WARNING_LOST_ROWS, process->path, 1,
                     "the times are too large to draw");
    else if (trace->first_started)
        warnings_add(&timeline->warnings, WARNING_LOST_ROWS, process->path, 1,
                     "%" PRIu32 " of the calls had no start_ns that could be drawn",
                     trace->first_started);
}

static void take_trace(void *context, const struct process *process, struct study *study)
{
    struct timeline *timeline = context;
    size_t index = (size_t)(process - timeline->processes);
    if (!timeline->surveyed[index])
        read_from(timeline, index + 1);
    if (timeline->failed)
        return;
    warn_of_undrawn(timeline, process, study->trace);
    if (!is_drawable(process))
        return;
    chrome_json_enter(&timeline->json, &timeline->seats[index]);
    timeline->any_selected |= draw_trace(&timeline->json, study, process->pid);
}

static void read_trace(struct timeline *timeline, size_t index)
{
    if (!pipeline_run(&timeline->pipeline, &timeline->processes[index]))
        timeline->failed = true;
}

static void begin_output(struct timeline *timeline)
{
    timeline->seats = lineup_make(timeline->processes, timeline->count);
    timeline->failed = !draft_open(&timeline->draft, timeline->output, timeline->count > 1);
    if (!timeline->failed)
        chrome_json_begin(&timeline->json, timeline->draft.out, timeline->seats, timeline->count);
}

/* Nothing can be drawn until every process's origin is known. A pipe cannot be surveyed and read
 * again, so each is read in full first, and take_trace holds it while it calls this for the rest.
 */
static void read_from(struct timeline *timeline, size_t first)
{
    for (size_t i = first; i < timeline->count; i++) {
        if (!timeline->surveyed[i]) {
            read_trace(timeline, i);
            return;
        }
    }
    begin_output(timeline);
    for (size_t i = 0; i < timeline->count && !timeline->failed; i++)
        if (timeline->surveyed[i] && !ferror(timeline->draft.out))
            read_trace(timeline, i);
}

static void warn_of_job(struct timeline *timeline)
{
    const struct process *processes = timeline->processes;
    check_job(processes, timeline->count, "it is drawn twice", &timeline->warnings);
    lineup_warn(processes, timeline->count, &timeline->warnings);
    pipeline_warn_of_no_step(&timeline->pipeline, processes->path);
    if (!timeline->any_selected)
        pipeline_warn_of_no_call(&timeline->pipeline, processes->path);
}

static bool finish(struct timeline *timeline)
{
    if (timeline->failed) {
        draft_discard(&timeline->draft);
        return false;
    }
    chrome_json_end(&timeline->json);
    if (!draft_publish(&timeline->draft))
        return false;
    warn_of_job(timeline);
    warnings_finish(&timeline->warnings);
    warnings_print(&timeline->warnings);
    return true;
}

bool timeline_write(char *const *paths, size_t count, const struct selection *selection,
                    const char *output)
{
    struct timeline timeline = {.count = count,
                                .output = output,
                                .processes = allocate_array(count, sizeof(struct process)),
                                .surveyed = allocate_array(count, sizeof(bool))};
    timeline.pipeline = (struct pipeline){.selection = selection,
                                          .warnings = &timeline.warnings,
                                          .totals = &timeline.totals,
                                          .take = take_trace,
                                          .context = &timeline};
    for (size_t i = 0; i < count && !timeline.failed; i++) {
        process_init(&timeline.processes[i], paths[i]);
        timeline.surveyed[i] = count > 1 && input_can_be_read_again(paths[i]);
        timeline.failed = timeline.surveyed[i] && !runs_survey(&timeline.processes[i]);
    }
    if (!timeline.failed)
        read_from(&timeline, 0);
    bool written = finish(&timeline);

    warnings_release(&timeline.warnings);
    lineup_free(timeline.seats, count);
    for (size_t i = 0; i < count; i++)
        process_release(&timeline.processes[i]);
    free(timeline.processes);
    free(timeline.surveyed);
    return written;
}
