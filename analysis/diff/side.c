#include "analysis/diff/side.h"

#include "analysis/audit/warnings.h"
#include "analysis/diff/collect.h"
#include "analysis/job/checks.h"
#include "analysis/job/job.h"
#include "analysis/job/leftovers.h"
#include "analysis/job/pipeline.h"
#include "analysis/job/runs.h"

#include <math.h>

/* The reading of one run. */
struct reading {
    struct side *side;
    size_t run, ranks;
    struct job job;
    double *step_weights; /* for each of the side's processes */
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
    int64_t wall_ns = up_to(process->wall_ns, LONGEST_STUDIED_NS);
    reading->longest_ns = most(reading->longest_ns, wall_ns);
    if (process->origin_ns != UNMEASURED) {
        reading->from_ns = least(reading->from_ns, process->origin_ns);
        reading->to_ns = most(reading->to_ns, process->origin_ns + wall_ns);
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
    const struct collector collector = {&side->ledger, study, reading->run,
                                        1 / (double)reading->ranks,
                                        step_weight / (double)reading->ranks};
    double steady_ns = (double)collect_times(&collector) * step_weight;
    const struct entry *rank = rank_entry(&side->ledger, process);
    double *rank_ns = &entry_values(&side->ledger, rank, MEASURE_TIME)[reading->run];
    double *job_ns = &ledger_total(&side->ledger, TOTAL_STEADY, MEASURE_TIME)[reading->run];
    *job_ns = fmax(*job_ns, *rank_ns += steady_ns);
    collect_calls(&collector);
    collect_waits(&collector);
    collect_ranges(&collector);
    if (side->cache)
        trace_cache_offer(side->cache, process, study,
                          side->is_read_last && side->traces.count == 1);
}

/* The runs in which each member was the straggler, with what the last of them said. */
struct lagging {
    size_t runs;
    char *message;
};

static void finish_run(struct reading *reading, struct map *laggings, struct map *warnings)
{
    struct side *side = reading->side;
    ledger_total(&side->ledger, TOTAL_WALL, MEASURE_TIME)[reading->run] =
        (double)most(reading->longest_ns, reading->to_ns - reading->from_ns);
    side->occurrences += (double)reading->occurrences / (double)reading->processes_with_range /
                         (double)side->ledger.runs;
    job_finish(&reading->job, !check_restarts(side->processes, side->traces.count,
                                              (int64_t)reading->run, warnings));
    for (struct member *each = map_first(&reading->job.members); each; each = map_next(each)) {
        ptrdiff_t index = each->process - side->processes;
        side->own_times_ns[index] =
            (double)(each->own_ns == UNMEASURED ? each->steady_ns : each->own_ns) *
            reading->step_weights[index];
        entry_values(&side->ledger, rank_entry(&side->ledger, each->process),
                     MEASURE_OWN)[reading->run] += side->own_times_ns[index];
    }
    for (struct entry *each = map_first(&side->ledger.entries); each; each = map_next(each))
        each->meets |= each->subject == SUBJECT_SITE &&
                       meetings_are_at(&reading->job.pauses, each->spot->label);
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

static bool read_run(struct reading *reading, const struct selection *selection,
                     struct map *warnings)
{
    struct side *side = reading->side;
    struct totals unused = {0};
    struct pipeline pipeline = {.selection = selection,
                                .warnings = warnings,
                                .totals = &unused,
                                .take = take_trace,
                                .context = reading};
    size_t members = 0;
    for (size_t i = 0; i < side->traces.count; i++)
        members += is_read(&side->processes[i], reading);
    reading->job.alone = members == 1;
    const char *path = side->path;
    for (size_t i = 0; i < side->traces.count; i++) {
        struct process *process = &side->processes[i];
        if (!is_read(process, reading))
            continue;
        path = side->traces.paths[i];
        if (!pipeline_run(&pipeline, process))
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
    side->ledger.runs = find_runs(side, warnings);
    size_t count = side->traces.count;
    const struct selection selection = {
        .range = per, .whole_occurrences = per, .has_fixed_warmup = true};
    double *step_weights = allocate_array(count, sizeof *step_weights);
    side->own_times_ns = allocate_array(count, sizeof *side->own_times_ns);
    struct map laggings = {0};
    bool read = side->ledger.runs > 0;
    for (size_t run = 0; read && run < side->ledger.runs; run++) {
        size_t ranks = runs_count_ranks(side->processes, count, (int64_t)run);
        struct reading reading = {.side = side,
                                  .run = run,
                                  .ranks = ranks ? ranks : 1,
                                  .step_weights = step_weights,
                                  .from_ns = INT64_MAX};
        if (run > 0 && reading.ranks != side->ranks)
            warnings_add(warnings, WARNING_MIXED_RUNS, side->path, 1,
                         "these runs do not all have the same number of ranks");
        side->ranks = reading.ranks > side->ranks ? reading.ranks : side->ranks;
        if ((read = read_run(&reading, &selection, warnings)))
            finish_run(&reading, &laggings, warnings);
        job_release(&reading.job);
    }
    if (read) {
        check_missing_ranks(side->processes, count, warnings);
        name_straggler(side, &laggings);
    }
    map_clear(&laggings, release_lagging);
    free(step_weights);
    return read;
}

void side_release(struct side *side)
{
    for (size_t i = 0; side->processes && i < side->traces.count; i++)
        process_release(&side->processes[i]);
    free(side->processes);
    free(side->own_times_ns);
    free(side->straggler);
    ledger_release(&side->ledger);
    trace_list_release(&side->traces);
}
