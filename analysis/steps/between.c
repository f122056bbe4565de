/* Gives out what lies between two turns. An evaluation stands apart. Logging and checkpoints belong
 * to the step before, and a pause, as for a loader, to the step that it holds up. */
#include "analysis/steps/turns.h"

#include "analysis/support/quantile.h"

struct sharing {
    struct steps *steps;
    const struct beats *beats;
    const struct step_source *source;
    /* Of the median turn. */
    int64_t launches, time_ns, lead_ns, extra_beats;
    uint32_t *kernel_seen; /* by label: 1 if a typical turn launches it, or where it was last met */
    bool *places;          /* that such a turn has */
    int64_t kernels;
    bool trains;
    int64_t last_beats;          /* between the two turns before */
    uint32_t *earlier_of_thread; /* for each call, or NONE; only if the beats go by thread */
};

/* What some beats hold. */
struct extras {
    int64_t launches, known_kernels, downloaded_bytes, time_ns;
    uint32_t pause; /* the beat that follows the longest; it may be the one after them */
    bool compiles, meets_host;
};

static int64_t median_of(int64_t *values, uint32_t count)
{
    return rank_median((struct ranked){values, NULL, count});
}

static void describe_typical(struct sharing *sharing, const struct turns *turns)
{
    const struct beats *beats = sharing->beats;
    int64_t *values = allocate_array(turns->count, sizeof *values);
    const struct turn *list = turns->list;
    uint32_t pairs = turns->count - 1;
    for (uint32_t i = 0; i < pairs; i++)
        values[i] = or_zero(gap_before_ns(beats, list[i + 1].from));
    sharing->lead_ns = median_of(values, pairs);
    for (uint32_t i = 0; i < pairs; i++)
        values[i] = list[i + 1].from - list[i].to;
    sharing->extra_beats = median_of(values, pairs);
    for (uint32_t i = 0; i < turns->count; i++)
        values[i] = (int64_t)beats_weight(beats, list[i].from, list[i].to);
    sharing->time_ns = median_of(values, turns->count);
    free(values);

    const struct turn *turn = &list[turns->count / 2];
    for (uint32_t i = turn->from; i < turn->to; i++) {
        const struct sign *sign = beat_sign(beats, i);
        sharing->places[sign->place] = true;
        sharing->trains |= sign->traits & (SIGN_BACKWARD | SIGN_OPTIMIZER);
        if (!(sign->traits & SIGN_LAUNCH))
            continue;
        sharing->launches++;
        sharing->kernels += !sharing->kernel_seen[sign->label];
        sharing->kernel_seen[sign->label] = 1;
    }
}

static struct extras survey(struct sharing *sharing, uint32_t from, uint32_t to)
{
    const struct beats *beats = sharing->beats;
    struct extras extras = {.pause = to, .time_ns = (int64_t)beats_weight(beats, from, to)};
    for (uint32_t i = from; i < to; i++) {
        const struct call *call = beat_call(beats, i);
        if (gap_before_ns(beats, i) > gap_before_ns(beats, extras.pause) &&
            !(call->marks & ENDS_COPY))
            extras.pause = i;
        extras.meets_host |= !is_launch(call) && call->kind != KIND_MEMSET;
        if (call->kind == KIND_MEMCPY && has_trait(beats->trace, call, DOWNLOADS))
            add_capped(&extras.downloaded_bytes, or_zero(call->bytes));
        extras.launches += is_launch(call);
        uint32_t *seen = &sharing->kernel_seen[call->label];
        extras.known_kernels += *seen && *seen != from + 1;
        *seen = *seen ? from + 1 : 0;
    }
    for (uint32_t i = beats->calls[from - 1]; from < to && i < beats->calls[to]; i++) {
        const struct call *call = &beats->trace->calls[i];
        extras.compiles |=
            has_trait(beats->trace, call, LOADS_COMPILED) && sharing->places[call->place];
    }
    return extras;
}

/* STAGE_STEADY if they are no interlude. What a step has grown by, the one before had too. */
static enum stage stage_of(const struct sharing *sharing, const struct extras *extras,
                           int64_t beats)
{
    if (!reaches(extras->launches, INTERLUDE_PERCENT, sharing->launches) ||
        beats <= 2 * most(sharing->extra_beats, sharing->last_beats) ||
        2 * extras->time_ns < sharing->time_ns || extras->time_ns < INTERLUDE_NS)
        return STAGE_STEADY;
    if (sharing->trains && reaches(extras->known_kernels, INTERLUDE_PERCENT, sharing->kernels))
        return STAGE_EVALUATION;
    return extras->compiles ? STAGE_STEADY : STAGE_OTHER_WORK;
}

/* Gives the last step the calls up to a beat, from its start on. */
static void give(struct sharing *sharing, uint32_t from, uint32_t to)
{
    const struct beats *beats = sharing->beats;
    struct steps *steps = sharing->steps;
    struct step *step = &steps->list[steps->count - 1];
    if (from == to)
        return;
    for (uint32_t i = from; i < to; i++)
        step->host_end_ns = most(step->host_end_ns, return_ns(beat_call(beats, i)));
    const struct call *calls = beats->trace->calls;
    uint32_t thread = beat_call(beats, from)->thread;
    for (uint32_t i = beats->calls[to - 1]; i != NONE && i >= beats->trace->first_started;) {
        if (i < beats->calls[from] && calls[i].start_ns < step->start_ns)
            break;
        bool is_own = !beats->by_thread || calls[i].thread == thread;
        if (steps->of_call[i] == NONE && is_own)
            steps->of_call[i] = steps->count - 1;
        i = beats->by_thread && is_own ? sharing->earlier_of_thread[i] : i - 1;
    }
}

/* Thousands of other threads can make calls during one thread's step. */
static uint32_t *link_threads(const struct trace *trace)
{
    uint32_t *earlier = allocate_array(trace->call_count, sizeof *earlier);
    uint32_t *lasts = allocate_array(trace->threads.count, sizeof *lasts);
    memset(lasts, 0xFF, trace->threads.count * sizeof *lasts);
    for (uint32_t i = trace->first_started; i < trace->call_count; i++) {
        earlier[i] = lasts[trace->calls[i].thread];
        lasts[trace->calls[i].thread] = i;
    }
    free(lasts);
    return earlier;
}

/* Where a turn starts that follows no other: as far before its first call as others do. */
static int64_t own_start_ns(const struct sharing *sharing, const struct turn *turn)
{
    const struct beats *beats = sharing->beats;
    int64_t first_ns = beat_call(beats, turn->from)->start_ns;
    int64_t start_ns = turn->range == NONE
                           ? first_ns - sharing->lead_ns
                           : least(beats->trace->ranges[turn->range].start_ns, first_ns);
    if (turn->from && !follows_break(beats, sharing->source, turn->from))
        start_ns = most(start_ns, least(return_ns(beat_call(beats, turn->from - 1)), first_ns));
    return most(start_ns, spans_start_at(sharing->source->recorded, first_ns));
}

static bool has_break(const struct sharing *sharing, uint32_t from, uint32_t to)
{
    for (uint32_t i = from; i <= to; i++)
        if (follows_break(sharing->beats, sharing->source, i))
            return true;
    return false;
}

/* Begins the step of a turn that follows no other. In a burst, what is left of the step before says
 * when this one began, on the host and on the GPU. With nothing left, that is not known. */
static void begin_anew(struct sharing *sharing, uint32_t free_beat, const struct turn *turn)
{
    const struct beats *beats = sharing->beats;
    struct steps *steps = sharing->steps;
    int64_t start_ns = own_start_ns(sharing, turn);
    if (!opens_in_mid_run(sharing->source, beat_call(beats, turn->from)->start_ns)) {
        steps_add(steps, (struct step){.start_ns = start_ns});
        return;
    }
    uint32_t from = turn->from;
    while (from > free_beat && !follows_break(beats, sharing->source, from))
        from--;
    if (from == turn->from) {
        steps_add(steps, (struct step){.start_ns = start_ns, .is_partial = true});
        return;
    }
    const struct step *rest = steps_add(
        steps, (struct step){.start_ns = beat_call(beats, from)->start_ns, .is_partial = true});
    give(sharing, from, turn->from);
    steps_add(steps, (struct step){.start_ns = rest->host_end_ns});
}

/* Ends the last step, and begins the one of `turn`. Gives how many beats mark a new round. */
static uint32_t pass_on(struct sharing *sharing, uint32_t from, const struct turn *turn)
{
    struct steps *steps = sharing->steps;
    uint32_t to = turn->from;
    if (has_break(sharing, from, to)) {
        begin_anew(sharing, from, turn);
        return 0;
    }
    struct step *last = &steps->list[steps->count - 1];
    struct extras extras = survey(sharing, from, to);
    enum stage stage = stage_of(sharing, &extras, to - from);
    sharing->last_beats = stage ? 0 : to - from;
    last->saves = !stage && !extras.compiles && to - from > sharing->extra_beats &&
                  extras.downloaded_bytes >= CHECKPOINT_BYTES;
    if (stage)
        last = steps_add(steps, (struct step){.start_ns = last->host_end_ns, .stage = stage});
    uint32_t cut = stage || last->saves ? to : extras.compiles ? from : extras.pause;
    give(sharing, from, cut);
    if (stage || last->saves)
        last->host_end_ns = most(last->host_end_ns, own_start_ns(sharing, turn));
    steps_add(steps, (struct step){.start_ns = last->host_end_ns});
    give(sharing, cut, to);
    bool is_mark = (stage || extras.meets_host) && (stage || !extras.compiles);
    return is_mark && to - from > sharing->extra_beats ? to - from : 0;
}

/* Of several things that come between steps, such as logging and evaluation, the largest ends a
 * round. A single one is no loop. */
static void mark_rounds(struct steps *steps, int64_t *marks)
{
    int64_t largest = 0, second = 0;
    for (uint32_t i = 0; i < steps->count; i++) {
        second = most(second, least(marks[i], largest));
        largest = most(largest, marks[i]);
    }
    for (uint32_t i = 0; second && i < steps->count; i++) {
        steps->list[i].opens_round = 2 * marks[i] >= second;
        steps->list[i].follows_work = marks[i] > LOGGING_BEATS;
    }
}

/* Where the last step ends. A copy or wait that follows its launches after a pause that the step
 * before did not have is the program's teardown, though it is the same call. */
static uint32_t last_end(const struct sharing *sharing, const struct turn *turn)
{
    const struct beats *beats = sharing->beats;
    int64_t usual_ns = 0;
    for (uint32_t i = turn[-1].from + 1; i < turn->from; i++)
        usual_ns = most(usual_ns, gap_before_ns(beats, i));
    uint32_t end = (uint32_t)least(turn->to + sharing->extra_beats, beats->count);
    while (end > turn->to && spans_pause(beats, turn->from, end - 1))
        end--;
    for (uint32_t i = end - 1; i > turn->from && (i >= turn->to || !is_launch(beat_call(beats, i)));
         i--)
        if (gap_before_ns(beats, i) - STALL_NS > usual_ns)
            end = i;
    return end;
}

void steps_of_turns(struct steps *steps, const struct turns *turns, const struct beats *beats,
                    const struct step_source *source)
{
    const struct trace *trace = beats->trace;
    struct sharing sharing = {steps, beats, source,
                              .kernel_seen = allocate_array(trace->labels.count, sizeof(uint32_t)),
                              .places = allocate_array(trace->places.count, sizeof(bool))};
    sharing.earlier_of_thread = beats->by_thread ? link_threads(trace) : NULL;
    describe_typical(&sharing, turns);
    steps->trains = sharing.trains;
    int64_t *marks = allocate_array(2 * (size_t)turns->count, sizeof *marks);
    begin_anew(&sharing, 0, turns->list);
    for (const struct turn *turn = turns->list; turn < turns->list + turns->count; turn++) {
        uint32_t mark = turn > turns->list ? pass_on(&sharing, turn[-1].to, turn) : 0;
        marks[steps->count - 1] = mark;
        bool is_last = turn == &turns->list[turns->count - 1];
        give(&sharing, turn->from, is_last ? last_end(&sharing, turn) : turn->to);
        struct step *step = &steps->list[steps->count - 1];
        const struct range *range = turn->range == NONE ? NULL : &trace->ranges[turn->range];
        step->is_partial |= range && source->has_ragged_start &&
                            (range->is_pending || (range->tags & TAG_UNFINISHED));
        if (range && !range->is_pending)
            step->host_end_ns = most(step->host_end_ns, range->start_ns + range->host_ns);
    }
    mark_rounds(steps, marks);
    free(marks);
    free(sharing.kernel_seen);
    free(sharing.places);
    free(sharing.earlier_of_thread);
}
