#include "analysis/diff/side.h"

#include "analysis/audit/warnings.h"
#include "analysis/diff/collect.h"
#include "analysis/findings/pace_changes.h"
#include "analysis/job/checks.h"
#include "analysis/job/job.h"
#include "analysis/job/leftovers.h"
#include "analysis/job/pipeline.h"
#include "analysis/job/runs.h"
#include "analysis/support/message.h"
#include "analysis/support/units.h"

#include <math.h>

/* The reading of one run. */
struct reading {
    struct side *side;
    struct map *warnings;
    size_t run, ranks, workers;
    struct job job;
    /* For each of the side's processes: what makes a time of its steady state one per occurrence
     * of the range, and one per step. */
    double *step_weights, *step_shares;
    int64_t occurrences, processes_with_range;
    int64_t from_ns, to_ns, longest_ns;
};

static struct entry *rank_entry(struct ledger *ledger, const struct process *process)
{
    char *name = format_text("rank %s", process->rank ? process->rank : "none");
    struct entry *entry = ledger_entry(ledger, SUBJECT_RANK, false, name, NULL);
    free(name);
    return entry;
}

/* From the first process's start to the last one's end, if their traces say when that was. */
static void add_lifetime(struct reading *reading, const struct process *process)
{
    int64_t wall_ns = up_to(lifetime_ns(process), LONGEST_STUDIED_NS);
    reading->longest_ns = most(reading->longest_ns, wall_ns);
    if (process->origin_ns != UNMEASURED) {
        int64_t from_ns = process->origin_ns + up_to(lifetime_from_ns(process), LONGEST_STUDIED_NS);
        reading->from_ns = least(reading->from_ns, from_ns);
        reading->to_ns = most(reading->to_ns, from_ns + wall_ns);
    }
}

/* A range with no call inside it, as in a trace that has lost that column, would hide everything.
 */
static int64_t count_steps(const struct study *study)
{
    if (!study->selection->range)
        return 1;
    EACH_CALL(study->trace, call)
        if (call->marks & SELECTED)
            return study->occurrences;
    return 0;
}

static void collect_details(const struct collector *collector)
{
    collect_startup(collector);
    collect_calls(collector);
    collect_nodes(collector);
    collect_shape(collector);
    collect_waits(collector);
    collect_ranges(collector);
}

/* A job is as slow as its slowest rank. */
static void add_rank_time(struct ledger *ledger, size_t run, const struct process *process,
                          enum total total, double time_ns)
{
    double *rank_ns = &entry_values(ledger, rank_entry(ledger, process), MEASURE_TIME)[run];
    double *job_ns = &ledger_total(ledger, total, MEASURE_TIME)[run];
    *job_ns = fmax(*job_ns, *rank_ns += time_ns);
}

static void note_loop(struct loop_facts *loop, const struct study *study, const struct pace *pace,
                      double weight)
{
    const struct step *last = &study->steps.list[pace->count - 1];
    loop->steps += (double)pace->count * weight;
    loop->counted += (double)(pace->count - pace->warmup) * weight;
    loop->typical += (double)pace->typical * weight;
    loop->is_part |= study->is_cut || study->wall.hang || windows_are_arbitrary(study->windows);
    loop->runs_ahead |= last->end_ns - last->host_end_ns > pace->median_ns;
}

static void enter_steps(struct reading *reading, const struct process *process,
                        const struct study *study, const struct typical *typical)
{
    struct side *side = reading->side;
    double weight = 1 / (double)reading->ranks, step_ns = (double)typical->pace.median_ns;
    const struct collector collector = {
        &side->step_ledger, study, reading->run, weight, weight / (double)typical->count, typical};
    collect_steps(&collector);
    collect_details(&collector);
    add_rank_time(&side->step_ledger, reading->run, process, TOTAL_STEP, step_ns);
    reading->step_shares[process - side->processes] =
        step_ns / (double)most(working_ns(&study->wall), 1);
    note_loop(&side->loop, study, &typical->pace, weight / (double)side->ledger.runs);
}

/* A median hides a slower pace until that has half of the steps. Ranks slow down together, so one
 * process speaks for the side. */
static void warn_of_slowdown(const struct reading *reading, const struct study *study)
{
    bool *has_slowed = &reading->side->loop.has_slowed;
    size_t count = 0;
    struct pace_change *changes = *has_slowed ? NULL : pace_changes_of(study, &count);
    while (count && changes[count - 1].has_ended)
        count--;
    if (count) {
        *has_slowed = true;
        warnings_add(reading->warnings, WARNING_SLOWDOWN, study->path, 1,
                     "its step went from %s to %s during the run, so these figures mix two paces; "
                     "'syncprof report' says when and why",
                     units_time(changes[count - 1].before_ns).text,
                     units_time(changes[count - 1].after_ns).text);
    }
    free(changes);
}

static void take_steps(struct reading *reading, const struct process *process,
                       const struct study *study)
{
    struct loop_facts *loop = &reading->side->loop;
    struct typical typical = typical_of(study);
    const char *lack = why_no_steps(study, &typical);
    loop->is_found |= !lack;
    if (++reading->workers > reading->ranks)
        lack = "is one of several processes of a rank that use the GPU";
    if (lack && !loop->lack)
        loop->lack = format_text("%s %s", input_name(process->path), lack);
    if (!loop->lack)
        enter_steps(reading, process, study, &typical);
    typical_release(&typical);
    warn_of_slowdown(reading, study);
}

static void take_trace(void *context, const struct process *process, struct study *study)
{
    struct reading *reading = context;
    struct side *side = reading->side;
    side->works |= process->works;
    side->untimed |= !study->gpu_timed;
    add_lifetime(reading, process);
    job_add(&reading->job, process, study);

    int64_t steps = count_steps(study);
    side->in_part |= study->selection->range && steps && study->in_part;
    reading->occurrences += steps;
    reading->processes_with_range += steps > 0;
    double step_weight = reading->step_weights[process - side->processes] =
        steps ? 1 / (double)steps : 0;
    const struct collector collector = {&side->ledger,
                                        study,
                                        reading->run,
                                        1 / (double)reading->ranks,
                                        step_weight / (double)reading->ranks,
                                        NULL};
    add_rank_time(&side->ledger, reading->run, process, TOTAL_STEADY,
                  (double)collect_times(&collector) * step_weight);
    collect_details(&collector);
    if (!study->selection->range)
        take_steps(reading, process, study);
    if (side->cache)
        trace_cache_offer(side->cache, process, study,
                          side->is_read_last && side->traces.count == 1);
}

/* The runs in which each member was the straggler, with what the last of them said. */
struct lagging {
    size_t runs;
    char *message;
};

static int64_t own_ns_of(const struct member *member)
{
    return member->own_ns == UNMEASURED ? member->steady_ns : member->own_ns;
}

/* What is known only of the whole job. `weights` has one for each of the side's processes. */
static void enter_job(const struct reading *reading, struct ledger *ledger, const double *weights)
{
    ledger_total(ledger, TOTAL_WALL, MEASURE_TIME)[reading->run] =
        (double)most(reading->longest_ns, reading->to_ns - reading->from_ns);
    for (struct member *each = map_first(&reading->job.members); each; each = map_next(each))
        entry_values(ledger, rank_entry(ledger, each->process), MEASURE_OWN)[reading->run] +=
            (double)own_ns_of(each) * weights[each->process - reading->side->processes];
    for (struct entry *each = map_first(&ledger->entries); each; each = map_next(each))
        each->meets |= each->subject == SUBJECT_SITE &&
                       meetings_are_at(&reading->job.pauses, each->spot->label);
}

static void finish_run(struct reading *reading, struct map *laggings)
{
    struct side *side = reading->side;
    side->occurrences += (double)reading->occurrences / (double)reading->processes_with_range /
                         (double)side->ledger.runs;
    job_finish(&reading->job, !check_restarts(side->processes, side->traces.count,
                                              (int64_t)reading->run, reading->warnings));
    for (struct member *each = map_first(&reading->job.members); each; each = map_next(each)) {
        ptrdiff_t index = each->process - side->processes;
        side->own_times_ns[index] = (double)own_ns_of(each) * reading->step_weights[index];
    }
    enter_job(reading, &side->ledger, reading->step_weights);
    enter_job(reading, &side->step_ledger, reading->step_shares);
    const struct straggler *straggler = &reading->job.straggler;
    if (!straggler->member)
        return;
    struct lagging *lagging =
        map_obtain(laggings, &straggler->member->rank, sizeof(int64_t), sizeof *lagging);
    free(lagging->message);
    *lagging = (struct lagging){lagging->runs + 1, copy_text(straggler->message)};
}

static void release_lagging(void *record)
{
    free(((struct lagging *)record)->message);
}

/* Only one that lags in most runs is worth naming. */
static void name_straggler(struct side *side, const struct map *laggings)
{
    size_t runs = side->ledger.runs;
    for (const struct lagging *each = map_first(laggings); each; each = map_next(each))
        if (2 * each->runs > runs)
            side->straggler = runs == 1 ? copy_text(each->message)
                                        : format_text("%s So it was in %zu of %zu runs.",
                                                      each->message, each->runs, runs);
}

static bool is_read(const struct process *process, const struct reading *reading)
{
    return process->run == (int64_t)reading->run && is_compared(reading->side, process);
}

static bool read_run(struct reading *reading, const struct selection *selection)
{
    struct side *side = reading->side;
    struct totals unused = {0};
    struct pipeline pipeline = {.selection = selection,
                                .warnings = reading->warnings,
                                .totals = &unused,
                                .take = take_trace,
                                .context = reading,
                                .survey = &reading->job.survey,
                                .is_silent = true};
    size_t members = 0;
    for (size_t i = 0; i < side->traces.count; i++)
        members += is_read(&side->processes[i], reading);
    reading->job.alone = members == 1;
    reading->job.survey =
        (struct job_survey){side->processes, side->traces.count, .run = (int64_t)reading->run};
    const char *path = side->path;
    for (size_t i = 0; i < side->traces.count; i++) {
        struct process *process = &side->processes[i];
        if (!is_read(process, reading))
            continue;
        path = side->traces.paths[i];
        const struct process *next = process + 1, *end = side->processes + side->traces.count;
        /* Whether one that does no work is compared may change meanwhile. */
        while (next < end && !(next->works && is_read(next, reading)))
            next++;
        if (!pipeline_run_before(&pipeline, process, next < end ? next : NULL))
            return false;
    }
    if (!reading->processes_with_range)
        message("%s: no range named '%s' holds a CUDA call after warm-up; 'syncprof report --table "
                "ranges' lists them",
                path, selection->range);
    return reading->processes_with_range;
}

static void drop_leftovers(struct side *side, struct map *warnings)
{
    size_t count = side->traces.count, kept = 0;
    bool *are_left = find_leftovers(side->processes, count, "it is left out", warnings);
    for (size_t i = 0; i < count; i++) {
        if (are_left[i]) {
            process_release(&side->processes[i]);
            free(side->traces.paths[i]);
            continue;
        }
        side->processes[kept] = side->processes[i];
        side->traces.paths[kept++] = side->traces.paths[i];
    }
    side->traces.count = kept;
    free(are_left);
}

/* Gives the number of runs, or 0 on failure. One trace may be a pipe, so it is not read twice. */
static size_t find_runs(struct side *side, struct map *warnings)
{
    size_t count = side->traces.count;
    side->processes = allocate_array(count, sizeof *side->processes);
    for (size_t i = 0; i < count; i++) {
        process_init(&side->processes[i], side->traces.paths[i]);
        if (count > 1 && !runs_survey(&side->processes[i]))
            return 0;
    }
    runs_find_true_ranks(side->processes, count, true);
    drop_leftovers(side, warnings);
    count = side->traces.count;
    for (size_t i = 0; i < count; i++)
        side->works |= side->processes[i].works;
    const struct process **originals = find_copies(side->processes, count);
    bool has_copies = false;
    for (size_t i = 0; i < count && !has_copies; i++)
        if ((has_copies = originals[i]))
            message("%s is the same process as %s, and so no run of its own",
                    side->processes[i].path, originals[i]->path);
    free(originals);
    if (has_copies)
        return 0;
    return drop_partial_runs(side->processes, count, runs_number(side->processes, count),
                             &side->lacks_latest_run, warnings);
}

bool side_load(struct side *side, const char *per, struct map *warnings)
{
    side->step_ledger.runs = side->ledger.runs = find_runs(side, warnings);
    size_t count = side->traces.count;
    const struct selection selection = {
        .range = per, .whole_occurrences = per, .has_fixed_warmup = true};
    double *step_weights = allocate_array(count, sizeof *step_weights);
    double *step_shares = allocate_array(count, sizeof *step_shares);
    side->own_times_ns = allocate_array(count, sizeof *side->own_times_ns);
    struct map laggings = {0};
    bool read = side->ledger.runs > 0;
    for (size_t run = 0; read && run < side->ledger.runs; run++) {
        size_t ranks = runs_count_ranks(side->processes, count, (int64_t)run);
        struct reading reading = {.side = side,
                                  .warnings = warnings,
                                  .run = run,
                                  .ranks = ranks ? ranks : 1,
                                  .step_weights = step_weights,
                                  .step_shares = step_shares,
                                  .from_ns = INT64_MAX};
        if (run > 0 && reading.ranks != side->ranks)
            warnings_add(warnings, WARNING_MIXED_RUNS, side->path, 1,
                         "these runs do not all have the same number of ranks");
        side->ranks = reading.ranks > side->ranks ? reading.ranks : side->ranks;
        if ((read = read_run(&reading, &selection)))
            finish_run(&reading, &laggings);
        job_release(&reading.job);
    }
    if (read) {
        check_missing_ranks(side->processes, count, warnings);
        name_straggler(side, &laggings);
    }
    map_clear(&laggings, release_lagging);
    free(step_weights);
    free(step_shares);
    return read;
}

void side_release(struct side *side)
{
    for (size_t i = 0; side->processes && i < side->traces.count; i++)
        process_release(&side->processes[i]);
    free(side->processes);
    free(side->own_times_ns);
    free(side->straggler);
    free(side->loop.lack);
    ledger_release(&side->ledger);
    ledger_release(&side->step_ledger);
    trace_list_release(&side->traces);
}
