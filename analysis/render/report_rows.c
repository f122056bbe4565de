#include "analysis/render/report_rows.h"

#include "analysis/input/stream.h"
#include "analysis/render/figures.h"
#include "analysis/support/units.h"
#include "analysis/support/utf8.h"

#include <inttypes.h>

#define TOP_HEAD_VALUES 3
/* A command can be a whole script, and the head must stay short. */
#define HEAD_VALUE_COLUMNS 240

static void give(fact_taker *take, void *context, const char *lead, char *text)
{
    take(context, lead, text);
    free(text);
}

/* Each distinct value is listed once. */
static void add_distinct(struct map *values, const char *text)
{
    if (text)
        map_keep_text(values, text);
}

static void list_distinct(const char *lead, struct map *values, fact_taker *take, void *context)
{
    const char *value = map_first(values);
    for (size_t i = 0; value && i < TOP_HEAD_VALUES; i++, value = map_next(value)) {
        size_t length = utf8_fit(value, HEAD_VALUE_COLUMNS);
        give(take, context, i == 0 ? lead : "",
             format_text("%.*s%s", (int)length, value, value[length] ? "..." : ""));
    }
    if (value)
        give(take, context, "",
             format_text("... and %zu more", map_count(values) - TOP_HEAD_VALUES));
    map_clear(values, NULL);
}

static void list_interval(const char *what, const struct amount *total, const struct doubt *doubt,
                          fact_taker *take, void *context)
{
    struct bounds bounds = bounds_of(total, doubt);
    if (bounds.low_ns != UNMEASURED)
        give(take, context, "",
             format_text("%s took about %s in all: between %s and %s", what,
                         units_time(total->sum).text, units_time(bounds.low_ns).text,
                         units_time(bounds.high_ns).text));
}

static void list_sampling(const struct totals *totals, fact_taker *take, void *context)
{
    const struct amount *kernels = &totals->kernel_exec_ns, *copies = &totals->copy_exec_ns;
    int64_t timed = kernels->measured + copies->measured;
    int64_t untimed = kernels->unmeasured + copies->unmeasured;
    if (totals->sampled && untimed)
        give(take, context, "Sampled",
             format_text("GPU times are estimates from %s of %s operations",
                         units_count(timed).text, units_count(timed + untimed).text));
    if (totals->sampled) {
        list_interval("Kernels and graphs", kernels, &totals->kernel_doubt, take, context);
        list_interval("Copies and memsets", copies, &totals->copy_doubt, take, context);
    }
    if (totals->node_rows < totals->nodes)
        give(take, context, totals->sampled && untimed ? "" : "Sampled",
             format_text("Times inside graphs are estimates from %s of %s nodes",
                         units_count(totals->node_rows).text, units_count(totals->nodes).text));
}

/* A trace from before there was a choice says nothing. */
static void add_timer(struct map *timers, const struct process *process)
{
    if (process->profiler) {
        add_distinct(timers, process->profiler);
    } else if (process->cupti && used_events(process)) {
        char *text =
            format_text("CUPTI until %s, then events", units_time(process->cupti_until_ns).text);
        add_distinct(timers, text);
        free(text);
    } else if (process->works && (process->cupti || process->timing)) {
        add_distinct(timers, process->cupti ? "CUPTI" : "events");
    }
}

static void add_path(struct map *paths, const struct process *process)
{
    const struct part_count *parts = &process->windows.parts;
    char *text = copy_text(process->path);
    if (parts->count > 1)
        append_text(&text, " (parts %" PRId64 " to %" PRId64 ")", parts->first, parts->last);
    add_distinct(paths, text);
    free(text);
}

void list_facts(const struct profile *profile, fact_taker *take, void *context)
{
    struct map paths = {0}, commands = {0}, gpus = {0}, timers = {0};
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct process *process = &profile->processes[i];
        add_path(&paths, process);
        add_distinct(&commands, process->command);
        add_timer(&timers, process);
        for (const struct gpu *gpu = map_first(&process->gpus); gpu; gpu = map_next(gpu))
            add_distinct(&gpus, gpu->name);
    }
    list_distinct("Command", &commands, take, context);
    list_distinct("GPU", &gpus, take, context);
    list_distinct("Timer", &timers, take, context);
    list_distinct("Trace", &paths, take, context);

    const struct totals *totals = &profile->model.totals;
    int64_t wall_ns = amount_total(&totals->wall_ns);
    bool at_least = totals->cut_short && wall_ns != UNMEASURED;
    char *wall = format_text("%s%s", at_least ? "at least " : "", units_time(wall_ns).text);
    size_t workers = profile->model.workers;
    if (workers > 1 && workers < profile->process_count)
        append_text(&wall, ", summed over the %zu processes that gave the GPU work", workers);
    else if (workers == 1 && profile->process_count > 1)
        append_text(&wall, ", of the process that gave the GPU work");
    else if (profile->process_count > 1)
        append_text(&wall, ", summed over %zu processes like the tables", profile->process_count);
    give(take, context, "Wall time", wall);
    list_sampling(totals, take, context);
}

const char *split_title(const struct profile *profile)
{
    if (selects_by_time(&profile->selection) || profile->selection.range)
        return "selected";
    for (size_t i = 0; i < profile->process_count; i++)
        if (has_windows(&profile->processes[i].windows))
            return "recorded";
    return "whole run";
}

void list_split_notes(const struct profile *profile, fact_taker *take, void *context)
{
    const struct wall *wall = &profile->model.wall;
    size_t count = profile->process_count, workers = profile->model.workers;
    if (workers == 1 && count > 1)
        give(take, context, "",
             format_text("This is the one of %zu processes that gave the GPU work.", count));
    else if (workers && workers < count)
        give(take, context, "",
             format_text("Summed over the %zu of %zu processes that gave the GPU work.", workers,
                         count));
    else if (count > 1)
        give(take, context, "", format_text("Summed over %zu processes.", count));
    if (reaches(wall->before_cuda_ns + wall->after_gpu_ns, NOTABLE_PERCENT, wall->whole.wall_ns))
        give(take, context, "",
             format_text(
                 "Start-up includes %s before the first CUDA call and %s after the last GPU work.",
                 units_time(wall->before_cuda_ns).text, units_time(wall->after_gpu_ns).text));
    if (wall->devices > 1)
        give(take, context, "",
             copy_text("The GPU's figures are the mean over the devices that a process uses."));
    if (exposed_ns_of(wall->whole.gpu_ns))
        give(take, context, "",
             format_text("Comm is when only collectives ran%s.",
                         wall->whole.gpu_ns[GPU_PEER_WAIT]
                             ? ", and Wait when those waited for the last rank"
                             : ""));
    const struct member *member = map_first(&profile->job.members);
    if (member && member->peers_ns != UNMEASURED && !is_split(wall->steady.gpu_ns))
        give(take, context, "",
             format_text("Of Comm, %s may be waiting or moving data. A rank's `for others` counts "
                         "all of it.",
                         units_time(wall->steady.gpu_ns[GPU_UNSPLIT]).text));
    if (wall->whole.gpu_ns[GPU_GRAPH_GAPS])
        give(take, context, "", copy_text("Gaps are between the nodes of a running graph."));
    int64_t later_ns = wall->steady.parts_ns[PART_STARTUP];
    if (reaches(later_ns, NOTABLE_PERCENT, wall->steady.wall_ns))
        give(take, context, "",
             format_text(
                 "After warm-up includes %s of later start-up, which the verdict leaves out.",
                 units_time(later_ns).text));
}

size_t total_lines(const struct totals *totals, struct total_line lines[MOST_TOTAL_LINES])
{
    const struct total_line all[MOST_TOTAL_LINES] = {
        {"Launch overhead (host), first launches apart", totals->steady_launches,
         &totals->launch_overhead_ns},
        {"Execution of kernels and graphs (GPU)", totals->kernel_runs, &totals->kernel_exec_ns},
        {"Execution of copies and memsets (GPU)", totals->copy_runs, &totals->copy_exec_ns},
        {"Waiting for the GPU (host)", totals->waits, &totals->waiting_ns},
        {"Start-up: setup calls and first launches (host)", UNMEASURED, &totals->startup_ns},
        {"The profiler's own cost (host)", UNMEASURED, &totals->profiler_ns},
        {"The profiler's events between queued work (GPU)", UNMEASURED, &totals->profiler_gpu_ns},
        {"The profiler's own threads (CPU)", UNMEASURED, &totals->writer_cpu_ns},
    };
    size_t count = 0;
    for (size_t i = 0; i < MOST_TOTAL_LINES; i++) {
        const struct amount *time_ns = all[i].time_ns;
        bool is_optional = time_ns == &totals->profiler_gpu_ns || time_ns == &totals->writer_cpu_ns;
        if (time_ns->measured || !is_optional)
            lines[count++] = all[i];
    }
    return count;
}

char *steps_figures(const struct profile *profile)
{
    const struct pace *pace = &profile->model.pace;
    if (pace->count == 1)
        return format_text("1, of %s", units_time(pace->median_ns).text);
    return format_text("%s, median %s, p95 %s", units_count(pace->count).text,
                       units_time(pace->median_ns).text, units_time(pace->p95_ns).text);
}

char *steps_details(const struct profile *profile)
{
    static const char *const names[STAGE_COUNT][2] = {
        [STAGE_EVALUATION] = {"evaluation", "evaluations"},
        [STAGE_OTHER_WORK] = {"piece of other work", "pieces of other work"}};
    const struct pace *pace = &profile->model.pace;
    const struct step_tables *steps = &profile->steps;
    char *text = copy_text("");
    for (const struct loop_row *loop = map_first(&steps->loops); loop; loop = map_next(loop)) {
        if (strcmp(loop->level, "round") == 0)
            append_text(&text, "; %s rounds of %s steps, %s each", units_count(loop->count).text,
                        units_count(steps->round.count).text, units_time(loop->median_ns).text);
        else if (strcmp(loop->level, "batch") == 0)
            append_text(&text, "; %s batches each", units_count(loop->turns).text);
    }
    if (pace->warmup)
        append_text(&text, "; %s warm-up (%s)", units_count(pace->warmup).text,
                    units_time(pace->warmup_ns).text);
    if (pace->slow)
        append_text(&text, "; %s slow (%s lost)", units_count(pace->slow).text,
                    units_time(pace->lost_ns).text);
    for (enum stage stage = STAGE_EVALUATION; stage < STAGE_COUNT; stage++) {
        const struct stage_total *total = &steps->between[stage];
        if (total->count && stage == STAGE_TEARDOWN)
            append_text(&text, "; then teardown (%s)", units_time(total->time_ns).text);
        else if (total->count)
            append_text(&text, "; %s %s between them (%s)", units_count(total->count).text,
                        names[stage][total->count > 1], units_time(total->time_ns).text);
    }
    if (profile->model.workers > 1 && profile->job.has_ranks &&
        steps->process->rank_number != UNMEASURED)
        append_text(&text, "; these are rank %s's", units_count(steps->process->rank_number).text);
    else if (profile->model.workers > 1)
        append_text(&text, "; these are from %s", input_name(steps->process->path));
    char *details = copy_text(text + strspn(text, "; "));
    free(text);
    return details;
}

const char *bursts_title(const struct profile *profile)
{
    return profile->steps.bursts.are_stretches ? "Stretches" : "Bursts";
}

char *bursts_figures(const struct profile *profile)
{
    const struct burst_table *bursts = &profile->steps.bursts;
    if (map_count(&bursts->rows) < 2)
        return copy_text("");
    char *text =
        format_text("%s, from %s to %s%s", units_count((int64_t)map_count(&bursts->rows)).text,
                    bursts->from, bursts->to, bursts->zone);
    if (bursts->most_ns)
        append_text(&text, "; their median step is %s", units_time(bursts->least_ns).text);
    if (strcmp(units_time(bursts->least_ns).text, units_time(bursts->most_ns).text) != 0)
        append_text(&text, " to %s", units_time(bursts->most_ns).text);
    return text;
}

static bool is_shown_share(int64_t time_ns, const struct profile *profile)
{
    return reaches(time_ns, SHOWN_PHASE_PERCENT, profile->model.pace.median_ns);
}

static void say_phase(char **text, const struct profile *profile, const struct portion *phase)
{
    const struct amount *exec_ns = &phase->step.usage.exec_ns;
    bool has_gpu = is_shown_share(exec_ns->sum, profile);
    if (!has_gpu && !is_shown_share(phase->step.host_ns, profile))
        return;
    append_text(text, "%s%s %s", **text ? " | " : "", phase->name,
                units_time(phase->step.host_ns).text);
    int64_t collective_ns = phase->step.usage.collective_ns;
    bool communicates = is_shown_share(collective_ns, profile);
    if (has_gpu)
        append_text(text, " (GPU %.*s%s%s%s)", exec_ns->estimated, &marks[MARK_ESTIMATED].sign,
                    units_time(or_zero(exec_ns->sum - collective_ns)).text,
                    communicates ? ", comm " : "",
                    communicates ? units_time(collective_ns).text : "");
}

char *phases_text(const struct profile *profile)
{
    const struct breakdown *breakdown = &profile->model.breakdown;
    int64_t waiting_ns = 0, all_ns = 0, named_ns = 0;
    char *text = copy_text("");
    if (!breakdown->steps || profile->selection.name)
        return text;
    for (enum phase each = 0; each < PHASE_COUNT; each++) {
        const struct portion *phase =
            map_find(&breakdown->phases, phase_names[each], strlen(phase_names[each]));
        if (!phase)
            continue;
        int64_t time_ns =
            profile->model.wall.gpu_unknown ? phase->step.host_ns : phase->step.usage.exec_ns.sum;
        add_capped(&all_ns, time_ns);
        add_capped(&named_ns, each == PHASE_OTHER ? 0 : time_ns);
        add_capped(&waiting_ns, phase->step.usage.waiting_ns.sum);
        say_phase(&text, profile, phase);
    }
    if (*text && is_shown_share(waiting_ns, profile))
        append_text(&text, " | waiting %s", units_time(waiting_ns).text);
    if (!reaches(named_ns, PHASED_PERCENT, all_ns))
        *text = '\0';
    return text;
}

char *finding_whereabouts(const struct finding *finding)
{
    char *text = copy_text("");
    if (*finding->site)
        append_text(&text, ", at %s", finding->site);
    if (is_worth_naming(finding->function) && !strstr(finding->site, finding->function))
        append_text(&text, " in %.*s", (int)most((int64_t)strcspn(finding->function, "("), 1),
                    finding->function);
    if (*finding->range)
        append_text(&text, ", in range `%s`", finding->range);
    if (finding->processes > 1)
        append_text(&text, ", the worst of %s processes", units_count(finding->processes).text);
    return text;
}
