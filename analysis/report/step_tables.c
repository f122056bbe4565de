#include "analysis/report/step_tables.h"

#include "analysis/support/quantile.h"

#include <inttypes.h>

const char *const stage_names[STAGE_COUNT] = {
    [STAGE_STEADY] = "steady",           [STAGE_WARMUP] = "warmup",
    [STAGE_COMPILE] = "compile",         [STAGE_CHECKPOINT] = "checkpoint",
    [STAGE_EPOCH_START] = "round_start", [STAGE_EVALUATION] = "evaluation",
    [STAGE_OTHER_WORK] = "other_work",   [STAGE_TEARDOWN] = "teardown",
};

static struct step_row *add_row(struct map *rows, const struct study *study,
                                const struct step *step, int64_t index)
{
    int64_t from_ns = step_from_ns(step);
    size_t key = map_count(rows);
    struct step_row *row = map_add(rows, &key, sizeof key, sizeof *row);
    bool is_timed = study->gpu_timed && !study->gpu_estimated && !study->steps.overlap;
    int64_t gpu_ns[GPU_PART_COUNT];
    devices_measure(study, &(struct spans){&(struct span){step->end_ns, step->time_ns}, 1}, gpu_ns);
    bool communicates = is_timed && study->trace->collectives.count;
    *row = (struct step_row){.stage = stage_names[step->stage],
                             .path = study->path,
                             .index = index,
                             .start_ns = from_ns,
                             .time_ns = step->time_ns,
                             .gpu_busy_ns = is_timed ? gpu_ns[GPU_WORK] : UNMEASURED,
                             .graph_gaps_ns = is_timed && study->trace->graphs.replay_count
                                                  ? gpu_ns[GPU_GRAPH_GAPS]
                                                  : UNMEASURED,
                             .exposed_ns = communicates ? exposed_ns_of(gpu_ns) : UNMEASURED,
                             .peer_wait_ns = communicates ? known_peer_wait_ns(gpu_ns) : UNMEASURED,
                             .last_rank = UNMEASURED,
                             .launches = step->launches,
                             .is_slow = step->is_slow};
    return row;
}

static void list_steps(struct step_tables *tables, const struct study *study,
                       const struct bursts *bursts)
{
    const struct process *process = tables->process;
    const struct burst *burst = bursts->list;
    EACH_STEP(study, step) {
        if (!is_listed_step(study, step))
            continue;
        const struct split *split =
            study->step_splits
                ? &study->step_splits[step_index(study, step) - study->pace.first_index]
                : NULL;
        struct step_row *row = add_row(&tables->steps, study, step, step_index(study, step));
        row->label = format_text("%" PRId64 "%s%s%s", row->index, step->is_slow ? ", slow" : "",
                                 step->stage ? ", " : "", step->stage ? row->stage : "");
        row->job = process->job;
        row->host = process->host;
        row->rank = process->rank_number;
        row->pid = process->pid;
        row->unix_ns = unix_time_ns(study->windows, row->start_ns);
        while (bursts->count && burst + 1 < bursts->list + bursts->count &&
               step >= burst->first + burst->count)
            burst++;
        row->burst = bursts->count && step >= burst->first ? burst->index : UNMEASURED;
        for (enum part part = 0; part < PART_COUNT; part++)
            row->parts_ns[part] = split ? split->parts_ns[part] : UNMEASURED;
    }
}

static void add_interlude(struct step_tables *tables, const struct study *study,
                          const struct step *interlude, int64_t after)
{
    if (interlude->start_ns < study->from_ns || interlude->start_ns >= study->to_ns)
        return;
    struct step_row *row = add_row(&tables->interludes, study, interlude, after);
    row->label = format_text("%s after step %" PRId64, row->stage, after);
    tables->between[interlude->stage].count++;
    tables->between[interlude->stage].time_ns += interlude->time_ns;
}

static void list_interludes(struct step_tables *tables, const struct study *study)
{
    const struct steps *steps = &study->steps;
    uint32_t after = 0;
    for (uint32_t i = 0; i < steps->interlude_count; i++) {
        while (after < steps->count && steps->list[after].start_ns < steps->interludes[i].start_ns)
            after++;
        add_interlude(tables, study, &steps->interludes[i], after);
    }
    int64_t from_ns = most(study->phases.teardown_ns, steps->list[steps->count - 1].end_ns);
    int64_t to_ns = study->phases.steady_to_ns;
    if (from_ns < to_ns)
        add_interlude(
            tables, study,
            &(struct step){from_ns, to_ns, to_ns, to_ns - from_ns, .stage = STAGE_TEARDOWN},
            steps->count);
}

static void add_loop(struct step_tables *tables, struct loop_row row)
{
    *(struct loop_row *)map_add(&tables->loops, row.level, strlen(row.level), sizeof row) = row;
}

/* Whether the first or last is cut short, where the others are alike. The program then only does
 * something every so many steps, and has no such loop. */
static bool is_interval(const int64_t *lengths, size_t count)
{
    for (size_t i = 2; i + 1 < count; i++)
        if (lengths[i] != lengths[1])
            return false;
    return least(lengths[0], lengths[count - 1]) + 1 < lengths[1];
}

/* A round lasts to the next one's start, so it takes in its evaluation. Logging alone ends none. */
static void list_rounds(struct step_tables *tables, const struct study *study, int64_t *times_ns)
{
    int64_t *lengths = allocate_array((size_t)study->pace.count, sizeof *lengths);
    const struct step *first = &study->steps.list[study->first_step];
    const struct step *end = study->steps.list + study->end_step;
    size_t count = 0;
    int64_t marked = 0;
    for (const struct step *step = first + 1; step <= end; step++) {
        if (step < end && !step->opens_round)
            continue;
        times_ns[count] =
            or_zero((step < end ? step_from_ns(step) : step[-1].end_ns) - step_from_ns(first));
        lengths[count++] = step - first;
        marked += step < end && (step->is_slow || step->follows_work);
        first = step;
    }
    int64_t length = rank_median((struct ranked){lengths, NULL, count});
    if (count > 2 && length > 1 && reaches(marked, BOUND_PERCENT, (int64_t)count) &&
        !is_interval(lengths, count)) {
        tables->round = (struct level){length, rank_median((struct ranked){times_ns, NULL, count})};
        add_loop(tables,
                 (struct loop_row){"round", (int64_t)count, tables->round.median_ns, UNMEASURED});
    }
    free(lengths);
}

static void list_loops(struct step_tables *tables, const struct study *study, int64_t *scratch)
{
    const struct steps *steps = &study->steps;
    const struct pace *pace = &study->pace;
    if (!steps->overlap)
        list_rounds(tables, study, scratch);
    add_loop(tables, (struct loop_row){"step", pace->count, pace->median_ns,
                                       tables->round.count ? tables->round.count : UNMEASURED});
    if (steps->parts.count)
        add_loop(tables,
                 (struct loop_row){"batch", scale(steps->parts.count, pace->count, steps->count),
                                   steps->parts.median_ns,
                                   (steps->parts.count + steps->count / 2) / steps->count});
}

static void draw_chart(struct step_tables *tables, const struct study *study, int64_t *times_ns)
{
    const struct step *list = study->steps.list + study->first_step;
    size_t count = (size_t)study->pace.count;
    size_t columns = tables->chart_columns = count < CHART_COLUMNS ? count : CHART_COLUMNS;
    for (size_t column = 0; column < columns; column++) {
        size_t from = column * count / columns, to = (column + 1) * count / columns;
        int64_t longest_ns = 0;
        for (size_t i = from; i < to; i++) {
            times_ns[i] = list[i].time_ns;
            longest_ns = most(longest_ns, is_typical(&list[i]) ? 0 : list[i].time_ns);
        }
        tables->chart_ns[column] =
            most(longest_ns, rank_median((struct ranked){times_ns + from, NULL, to - from}));
    }
}

bool step_tables_offer(struct step_tables *tables, const struct process *process,
                       const struct study *study)
{
    if (tables->process &&
        (!study->pace.count || tables->process->rank_number <= process->rank_number))
        return false;
    if (!study->pace.count && (map_count(&tables->bursts.rows) || !process->works))
        return false;
    step_tables_release(tables);
    struct bursts bursts = bursts_of(study);
    burst_table_fill(&tables->bursts, process, study, &bursts);
    if (!study->pace.count) {
        free(bursts.list);
        return false;
    }
    tables->process = process;
    if (study->selection->lists_steps)
        list_steps(tables, study, &bursts);
    free(bursts.list);
    list_interludes(tables, study);
    int64_t *scratch = allocate_array((size_t)study->pace.count, sizeof *scratch);
    list_loops(tables, study, scratch);
    draw_chart(tables, study, scratch);
    free(scratch);
    return true;
}

static void release_row(void *record)
{
    free(((struct step_row *)record)->label);
}

void step_tables_release(struct step_tables *tables)
{
    map_clear(&tables->steps, release_row);
    map_clear(&tables->interludes, release_row);
    map_clear(&tables->loops, NULL);
    burst_table_release(&tables->bursts);
    *tables = (struct step_tables){0};
}
