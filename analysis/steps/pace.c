/* How long each step took, and which are warm-up or slow. */
#include "analysis/steps/turns.h"

#include "analysis/support/quantile.h"

/* A copy on a stream of its own, as for a checkpoint, holds up no step. */
static bool *lanes_of_steps(const struct steps *steps, const struct trace *trace)
{
    uint32_t *counts = allocate_array(trace->lanes.count, sizeof *counts);
    uint32_t *lasts = allocate_array(trace->lanes.count, sizeof *lasts), busiest = 0;
    EACH_CALL(trace, call) {
        uint32_t step = steps->of_call[call - trace->calls];
        if (step != NONE && is_work(call) && lasts[call->lane] != step + 1) {
            lasts[call->lane] = step + 1;
            busiest = (uint32_t)most(busiest, ++counts[call->lane]);
        }
    }
    bool *lanes = allocate_array(trace->lanes.count, sizeof *lanes);
    for (uint32_t i = 0; i < trace->lanes.count; i++)
        lanes[i] = 2 * (int64_t)counts[i] >= busiest;
    free(counts);
    free(lasts);
    return lanes;
}

/* Backwards, since estimated work ends no later than the next wait. */
static void find_ends(struct steps *steps, const struct trace *trace)
{
    bool *lanes = lanes_of_steps(steps, trace);
    int64_t waited_ns = INT64_MAX;
    for (uint32_t i = trace->call_count; i-- > trace->first_started;) {
        const struct call *call = &trace->calls[i];
        if (is_synchronize(call) || (call->marks & SYNCHRONOUS))
            waited_ns = call->marks & SYNCHRONOUS && has_trait(trace, call, NAMED_ASYNC)
                            ? waited_ns
                            : return_ns(call);
        if (steps->of_call[i] == NONE)
            continue;
        struct step *step = &steps->list[steps->of_call[i]];
        step->thread = call->thread;
        step->lane = is_launch(call) ? call->lane : step->lane;
        step->launches += is_launch(call) && did_run(call);
        step->loads_code |= is_real_setup(call);
        step->compiles |= call->kind == KIND_SETUP && has_trait(trace, call, LOADS_COMPILED);
        if (is_timed_work(call) && lanes[call->lane] && !(call->tags & TAG_UNFINISHED))
            step->end_ns =
                most(step->end_ns,
                     least(gpu_end_ns(call), call->marks & GUESSED_GPU ? waited_ns : INT64_MAX));
    }
    free(lanes);
}

static void find_times(struct steps *steps)
{
    for (struct step *step = steps->list; step < steps->list + steps->count; step++) {
        bool follows = step > steps->list && step->start_ns >= step[-1].host_end_ns;
        steps->overlap |= step > steps->list && !follows;
        int64_t from_ns = most(step->start_ns, follows ? step[-1].end_ns : 0);
        step->end_ns = most(most(step->end_ns, step->host_end_ns), from_ns);
        step->time_ns = step->end_ns - from_ns;
    }
}

static int by_start(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    int order = descending(b->start_ns, a->start_ns);
    return order ? order : descending(b->end_ns, a->end_ns);
}

/* A range keeps its whole time, though its window closed and its later calls have no rows. */
static bool is_cut(const struct step *step, const struct step_source *source)
{
    return step->is_partial || (source->has_ragged_start &&
                                step->host_end_ns > spans_end_at(source->recorded, step->start_ns));
}

/* Puts the whole steps in order of start, and the interludes in a list of their own. */
static void sort_out(struct steps *steps, const struct step_source *source)
{
    if (steps->overlap)
        sort_array(steps->list, steps->count, sizeof *steps->list, by_start);
    uint32_t count = 0;
    for (const struct step *step = steps->list; step < steps->list + steps->count; step++) {
        if (is_cut(step, source))
            continue;
        if (step->stage) {
            steps->interludes = make_room(steps->interludes, steps->interlude_count, sizeof *step);
            steps->interludes[steps->interlude_count++] = *step;
        } else {
            steps->list[count++] = *step;
        }
    }
    steps->count = count;
}

/* How many turns go round the streams once, if they keep to that; or 0. */
static uint32_t streams_in_rotation(const struct steps *steps)
{
    const struct step *list = steps->list;
    uint32_t period = 1, regular = 0;
    while (period < steps->count && list[period].lane != list->lane)
        period++;
    for (uint32_t i = period; i < steps->count; i++)
        regular += list[i].lane == list[i - period].lane;
    return period > 1 && steps->count / period >= FEWEST_TURNS &&
                   reaches(regular, SAME_CODE_PERCENT, steps->count - period)
               ? period
               : 0;
}

/* Turns that run side by side end together, so one of each round seems slow and the others quick.
 */
static bool end_in_bursts(const struct steps *steps, uint32_t period, int64_t *scratch)
{
    uint32_t rounds = steps->count / period, uneven = 0;
    for (const struct step *round = steps->list; round < steps->list + (size_t)rounds * period;
         round += period) {
        int64_t longest_ns = 0;
        for (uint32_t i = 0; i < period; i++)
            longest_ns = most(longest_ns, scratch[i] = round[i].time_ns);
        uneven +=
            reaches(longest_ns, SLOW_PERCENT, rank_median((struct ranked){scratch, NULL, period}));
    }
    return reaches(uneven, USUAL_PERCENT, rounds);
}

/* Makes each such round one step. */
static void join_streams(struct steps *steps, int64_t *scratch)
{
    uint32_t period = steps->overlap ? 0 : streams_in_rotation(steps), count = 0, openers = 0;
    if (!period || !end_in_bursts(steps, period, scratch))
        return;
    for (uint32_t i = 0; i < steps->count; i++)
        openers += steps->list[i].opens_round;
    bool has_rounds = 2 * (uint64_t)openers * period <= steps->count;
    for (uint32_t i = 0; i < steps->count; i++) {
        steps->list[i].opens_round &= has_rounds;
        struct step part = steps->list[i], *step = &steps->list[i / period];
        if (i % period == 0) {
            steps->list[count++] = part;
            continue;
        }
        step->host_end_ns = part.host_end_ns;
        step->end_ns = part.end_ns;
        step->time_ns += part.time_ns;
        step->launches += part.launches;
        step->loads_code |= part.loads_code;
        step->compiles |= part.compiles;
        step->saves |= part.saves;
    }
    steps->count = count;
}

/* Gives each step its excess over their median, and leaves the sizes of those in `scratch`. */
static void compare_with_median(struct step *list, size_t count, int64_t *scratch)
{
    for (size_t i = 0; i < count; i++)
        scratch[i] = list[i].time_ns;
    int64_t median_ns = rank_median((struct ranked){scratch, NULL, count});
    for (size_t i = 0; i < count; i++)
        scratch[i] = llabs(list[i].excess_ns = list[i].time_ns - median_ns);
}

/* Does that for each block. */
static void find_excesses(struct step *list, uint32_t count, int64_t *scratch)
{
    uint32_t blocks = (uint32_t)up_to(count / SMALLEST_BLOCK - 1, BASELINE_BLOCKS - 1) + 1;
    blocks = count < SMALLEST_BLOCK ? 1 : blocks;
    for (uint64_t block = 0; block < blocks; block++) {
        uint64_t from = block * count / blocks, to = (block + 1) * count / blocks;
        compare_with_median(list + from, to - from, scratch + from);
    }
}

/* How many of these steps are in the first one's burst. */
static uint32_t count_in_burst(const struct step *list, uint32_t count, const struct spans *bursts)
{
    int64_t closed_ns = spans_end_at(bursts, list->start_ns);
    uint32_t inside = 1;
    while (inside < count && list[inside].start_ns < closed_ns)
        inside++;
    return inside;
}

/* The steps of other bursts are no neighbours: the job may have changed its pace in between. */
static void compare_within_bursts(struct step *list, uint32_t count, const struct spans *bursts,
                                  int64_t *scratch)
{
    for (uint32_t from = 0, inside = 0; from < count; from += inside) {
        inside = count_in_burst(list + from, count - from, bursts);
        if (inside >= FEWEST_TURNS)
            compare_with_median(list + from, inside, scratch + from);
    }
}

static bool is_well_above(const struct step *step)
{
    return reaches(step->time_ns, SLOW_PERCENT, step->time_ns - step->excess_ns);
}

/* The first step of a burst can hold what it costs us to start recording, and the wait for work
 * that has no row. If it stands out, there is no telling whose fault that is. */
static void drop_slow_openers(struct steps *steps, const struct step_source *source,
                              int64_t *scratch)
{
    uint32_t kept = 0;
    for (uint32_t from = 0, inside = 0; from < steps->count; from += inside) {
        struct step *burst = steps->list + from;
        inside = count_in_burst(burst, steps->count - from, source->recorded);
        for (uint32_t i = 1; i < inside; i++)
            scratch[i - 1] = burst[i].time_ns;
        bool drops = inside > 1 &&
                     reaches(burst->time_ns, SLOW_PERCENT,
                             rank_median((struct ranked){scratch, NULL, inside - 1})) &&
                     opens_in_mid_run(source, burst->host_end_ns - 1);
        memmove(steps->list + kept, burst + drops, (inside - drops) * sizeof *burst);
        kept += inside - drops;
    }
    steps->count = kept;
}

/* If most steps load code, that is how the program runs. */
static void find_warmup(struct steps *steps, int64_t *scratch)
{
    find_excesses(steps->list, (uint32_t)least(steps->count, WARMUP_BASELINE_STEPS), scratch);
    uint32_t warmup = 0;
    for (uint32_t i = 0; i < steps->count && i < warmup + WARMUP_REACH; i++) {
        const struct step *step = &steps->list[i];
        if ((step->loads_code && (i == warmup || is_well_above(step))) ||
            (i == warmup && i < WARMUP_REACH && is_well_above(step)))
            warmup = i + 1;
    }
    steps->warmup = 2 * warmup > steps->count ? steps->count > 1 : warmup;
    for (uint32_t i = 0; i < steps->warmup; i++)
        steps->list[i].stage = STAGE_WARMUP;
}

uint32_t period_of(const uint32_t *numbers, uint32_t count)
{
    if (count < FEWEST_TURNS)
        return 0;
    int64_t *distances = allocate_array(count, sizeof *distances);
    for (uint32_t i = 1; i < count; i++)
        distances[i - 1] = numbers[i] - numbers[i - 1];
    int64_t period = rank_percentile((struct ranked){distances, NULL, count - 1}, 50), equal = 0;
    for (uint32_t i = 1; i < count; i++)
        equal += distances[i - 1] == period;
    free(distances);
    return reaches(equal, PERIODIC_PERCENT, count - 1) ? (uint32_t)period : 0;
}

static enum stage reason_for(const struct step *step)
{
    return step->compiles      ? STAGE_COMPILE
           : step->saves       ? STAGE_CHECKPOINT
           : step->opens_round ? STAGE_EPOCH_START
                               : STAGE_STEADY;
}

static void find_slow(struct steps *steps, const struct step_source *source, int64_t *scratch)
{
    struct step *list = steps->list + steps->warmup;
    uint32_t count = steps->count - steps->warmup, outlier_count = 0;
    find_excesses(list, count, scratch);
    if (source->has_ragged_start && source->recorded->count > 1)
        compare_within_bursts(list, count, source->recorded, scratch);
    int64_t least_ns = most(
        scale(rank_median((struct ranked){scratch, NULL, count}), SLOW_DEVIATIONS, 1), HICCUP_NS);
    uint32_t *outliers = allocate_array(count, sizeof *outliers);
    int64_t total_ns = 0, hiccups_ns = 0;
    for (uint32_t i = 0; i < count; i++) {
        add_capped(&total_ns, list[i].time_ns);
        if (!is_well_above(&list[i]) || list[i].excess_ns < least_ns)
            continue;
        outliers[outlier_count++] = i;
        hiccups_ns += list[i].excess_ns < STALL_NS ? list[i].excess_ns : 0;
    }
    bool all_count =
        (outlier_count > FEWEST_TURNS && period_of(outliers, outlier_count) > 1) ||
        (outlier_count >= FEWEST_BARE_TURNS && reaches(hiccups_ns, HICCUPS_PERCENT, total_ns));
    for (uint32_t i = 0; i < outlier_count; i++) {
        struct step *step = &list[outliers[i]];
        step->is_slow = all_count || step->excess_ns >= STALL_NS || reason_for(step);
        step->stage = reason_for(step);
    }
    free(outliers);
}

void steps_pace(struct steps *steps, const struct step_source *source, bool are_marked)
{
    find_ends(steps, source->trace);
    free(steps->of_call);
    steps->of_call = NULL;
    find_times(steps);
    sort_out(steps, source);
    if (!steps->count)
        return;
    int64_t *scratch = allocate_array(steps->count, sizeof *scratch);
    if (!steps->interlude_count && !are_marked)
        join_streams(steps, scratch);
    if (source->has_ragged_start)
        drop_slow_openers(steps, source, scratch);
    if (!opens_in_mid_run(source, steps->list->host_end_ns - 1))
        find_warmup(steps, scratch);
    find_slow(steps, source, scratch);
    free(scratch);
}
