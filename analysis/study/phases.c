/* Finds where warm-up ends. First launches cut the run into stretches of repeated launches, and
 * steady state begins with the first long one. Later first launches, as when training turns to
 * evaluation, are then start-up inside it. */
#include "analysis/study/study.h"

struct stretch {
    int64_t from_ns, launches, operations;
    int64_t host_ns, longest_gap_ns, second_gap_ns, exec_ns, last_ns;
};

/* A few long pauses, such as loading a data set or compiling, do not make a stretch long. */
static int64_t length_ns(const struct stretch *stretch)
{
    int64_t host_ns = stretch->host_ns - stretch->longest_gap_ns;
    return most(reaches(stretch->second_gap_ns, PAUSE_PERCENT, host_ns) ? 0 : host_ns,
                stretch->exec_ns);
}

static void extend(struct stretch *stretch, const struct call *call)
{
    if (is_real_setup(call))
        stretch->last_ns = 0;
    if (!is_work(call) || is_one_time(call))
        return;
    int64_t gap_ns =
        or_zero(return_ns(call) - (stretch->last_ns ? stretch->last_ns : call->start_ns));
    stretch->last_ns = most(stretch->last_ns, return_ns(call));
    stretch->host_ns += gap_ns;
    stretch->second_gap_ns = most(stretch->second_gap_ns, least(gap_ns, stretch->longest_gap_ns));
    stretch->longest_gap_ns = most(stretch->longest_gap_ns, gap_ns);
    add_capped(&stretch->exec_ns, or_zero(call->exec_ns));
    stretch->launches += is_launch(call);
    stretch->operations++;
}

struct stretches {
    struct stretch *list;
    size_t count;
};

static void begin_stretch(struct stretches *stretches, int64_t from_ns)
{
    stretches->list = make_room(stretches->list, stretches->count, sizeof *stretches->list);
    stretches->list[stretches->count++] = (struct stretch){.from_ns = from_ns};
}

static void add_to_stretches(const struct study *study, struct stretches *stretches,
                             const struct call *call)
{
    if (is_tuning_at(study, call->start_ns))
        stretches->list[stretches->count - 1].last_ns = 0;
    else
        extend(&stretches->list[stretches->count - 1], call);
    if (is_launch(call) && did_run(call) && (call->tags & TAG_FIRST))
        begin_stretch(stretches, return_ns(call));
}

/* Copies alone are usually a model's weights, so they must dwarf everything else. */
static bool is_steady(const struct stretch *stretch, int64_t most_launches, int64_t longest_ns)
{
    if (reaches(stretch->launches, STEADY_LAUNCHES_PERCENT, most_launches))
        return true;
    int percent = stretch->launches >= LOOP_COUNT ? STEADY_TIME_PERCENT : STEADY_COPIES_PERCENT;
    return stretch->operations >= LOOP_COUNT && reaches(length_ns(stretch), percent, longest_ns);
}

/* A program that repeats nothing has no warm-up past its first work. */
static int64_t steady_by_launches_ns(const struct stretch *stretches, size_t count)
{
    int64_t most_launches = 0, longest_ns = 0;
    for (size_t i = 0; i < count; i++) {
        most_launches = most(most_launches, stretches[i].launches);
        longest_ns = most(longest_ns, stretches[i].launches ? length_ns(&stretches[i]) : 0);
    }
    size_t first = 0;
    while (first < count && !is_steady(&stretches[first], most_launches, longest_ns))
        first++;
    return stretches[first < count && most_launches ? first : 0].from_ns;
}

static bool loads_compiled(const struct trace *trace, const struct call *call)
{
    return call->kind == KIND_SETUP && has_trait(trace, call, LOADS_COMPILED);
}

static bool compiles_between(const struct trace *trace, int64_t from_ns, int64_t to_ns)
{
    EACH_SPECIAL_CALL(trace, call)
        if (call->start_ns >= to_ns || (call->start_ns >= from_ns && loads_compiled(trace, call)))
            return call->start_ns < to_ns;
    return false;
}

/* An autotuner's trials, or a first step that compiles, can have launches enough to pass for steady
 * state. It then begins with the steady steps, unless real work comes before them. */
static int64_t steady_by_steps_ns(const struct study *study, const struct stretch *stretches,
                                  size_t count, int64_t from_ns)
{
    const struct steps *steps = &study->steps;
    int64_t loop_ns = 0, typical = 0, until_ns = step_from_ns(&steps->list[steps->warmup]);
    for (uint32_t i = steps->warmup; i < steps->count; i++) {
        loop_ns += is_typical(&steps->list[i]) ? steps->list[i].time_ns : 0;
        typical += is_typical(&steps->list[i]);
    }
    for (size_t i = 0; i < count; i++) {
        bool precedes_loop = i + 1 < count && stretches[i + 1].from_ns < steps->list->host_end_ns;
        if (precedes_loop && stretches[i].from_ns >= from_ns &&
            stretches[i].launches >= LOOP_COUNT &&
            reaches(length_ns(&stretches[i]), WORK_BEFORE_LOOP_PERCENT, loop_ns))
            return from_ns;
    }
    int64_t cold_ns = compiles_between(study->trace, from_ns, until_ns)
                          ? from_ns
                          : most(from_ns, step_from_ns(steps->list));
    int64_t waste_ns = until_ns - cold_ns - scale(loop_ns, steps->warmup, typical);
    return waste_ns >= NOTABLE_NS && reaches(waste_ns, SPOILED_PERCENT, loop_ns) ? until_ns
                                                                                 : from_ns;
}

static int64_t steady_from_ns(const struct study *study, struct stretches stretches)
{
    int64_t from_ns = steady_by_launches_ns(stretches.list, stretches.count);
    if (study->steps.count && !study->steps.overlap && !study->selection->has_fixed_warmup &&
        !study->selection->per)
        from_ns = steady_by_steps_ns(study, stretches.list, stretches.count, from_ns);
    return from_ns;
}

/* Between two launches, a compiler may make other calls before and after it loads its code. */
static void add_seen_compiling(struct study *study)
{
    const struct trace *trace = study->trace;
    const struct call *unseen = trace->calls + trace->first_started;
    struct spans seen = {0};
    int64_t from_ns = 0;
    EACH_SPECIAL_CALL(trace, special) {
        if (special < unseen)
            continue;
        if (special > unseen)
            from_ns = return_ns(special - 1);
        const struct call *call = special, *end = trace->calls + trace->call_count;
        bool loads = false;
        for (; call < end; call++) {
            loads |= is_real_setup(call) || loads_compiled(trace, call);
            if (is_launch(call))
                break;
        }
        if (call == end)
            break;
        if (loads) {
            EACH_ACTIVITY(study, activity, from_ns, call->start_ns) {
                if (activity->cause == CAUSE_COMPILE)
                    spans_add(&seen, activity->from_ns, activity->to_ns);
            }
        }
        from_ns = return_ns(call);
        unseen = call + 1;
    }
    spans_merge(&study->compiling, &seen);
    spans_clear(&seen);
}

/* Inductor rehearses a graph, synchronizes and frees, before it captures. */
static void add_capturing(struct study *study)
{
    const struct stacks *stacks = &study->trace->stacks;
    uint16_t *clues = clues_of_frames(stacks);
    struct spans spans = {0};
    EACH_CALL(study->trace, call) {
        const struct call_context *context = context_at(stacks, call->context);
        if (context && context->python != NONE && (clues[context->python] & IN_CAPTURE))
            spans_add(&spans, call->start_ns - or_zero(call->self_ns) - 1, return_ns(call));
    }
    spans_merge(&study->compiling, &spans);
    spans_clear(&spans);
    EACH_ACTIVITY(study, activity, 0, INT64_MAX) {
        if (activity->cause == CAUSE_CAPTURE)
            spans_add(&spans, activity->from_ns, activity->to_ns);
    }
    spans_merge(&study->compiling, &spans);
    spans_clear(&spans);
    free(clues);
}

/* All that a step does until it has its new code is start-up, and so are a tuner's trials. */
static void find_compiling(struct study *study)
{
    EACH_SPECIAL_CALL(study->trace, call) {
        if (!loads_compiled(study->trace, call))
            continue;
        const struct step *step = step_at(&study->steps, call->start_ns);
        if (step && step->stage == STAGE_COMPILE)
            spans_add(&study->compiling, step->start_ns, call->start_ns);
    }
    spans_merge(&study->compiling, &study->tunings.spans);
    if (study->activities.count)
        add_seen_compiling(study);
    if (study->toolkit.has_inductor)
        add_capturing(study);
}

/* A program that copies many things after its last step and launch is saving its results. */
static int64_t teardown_ns(const struct study *study)
{
    const struct trace *trace = study->trace;
    const struct steps *steps = &study->steps;
    int64_t copies = 0, from_ns = INT64_MAX;
    for (uint32_t i = trace->call_count; steps->count && i-- > trace->first_started;) {
        const struct call *call = &trace->calls[i];
        if (is_launch(call) || call->start_ns < steps->list[steps->count - 1].host_end_ns) {
            from_ns = return_ns(call);
            break;
        }
        copies += is_transfer(trace, call);
    }
    return copies >= LOOP_COUNT ? from_ns : INT64_MAX;
}

/* A window that opens or closes on a program in full swing has no start-up at that end. */
static void extend_to_windows(const struct study *study, struct phases *phases)
{
    int64_t from_ns = spans_start_at(&study->recorded, phases->steady_from_ns);
    int64_t to_ns = spans_end_at(&study->recorded, phases->steady_to_ns);
    bool starts_up = !from_ns, shuts_down = to_ns >= phases->end_ns;
    EACH_SPECIAL_CALL(study->trace, call) {
        starts_up |= is_real_setup(call) && call->start_ns <= phases->steady_from_ns;
        shuts_down |= is_real_setup(call) && call->start_ns >= phases->steady_to_ns;
    }
    if (!starts_up)
        phases->steady_from_ns = from_ns;
    if (!shuts_down)
        phases->steady_to_ns = to_ns;
}

/* A framework synchronizes as the interpreter ends, long after the program's last line. */
static bool is_farewell(const struct trace *trace, const struct call *call)
{
    return trace->python && !call->blocked_ns && !place_at(trace, call->place)->cell;
}

void find_phases(struct study *study)
{
    const struct trace *trace = study->trace;
    struct phases *phases = &study->phases;
    int64_t first_work_ns = phases->first_call_ns = phases->end_ns;
    int64_t last_use_ns = 0;
    const struct call **last_calls = allocate_array(trace->places.count, sizeof(struct call *));
    struct stretches stretches = {0};
    begin_stretch(&stretches, 0);
    EACH_CALL(trace, call) {
        add_to_stretches(study, &stretches, call);
        last_calls[call->place] = call;
        phases->first_call_ns = least(phases->first_call_ns, call->start_ns);
        if (is_work(call))
            first_work_ns = least(first_work_ns, call->start_ns);
        /* A watchdog goes on polling all through a hang. */
        if ((call->tags & TAG_POLL) && trace->pending_count && call->api_ns < BRIEF_PAUSE_NS)
            continue;
        if (is_work(call) || call->blocked_ns > 0 ||
            (call->kind == KIND_SYNC && !is_farewell(trace, call)))
            last_use_ns = most(last_use_ns, return_ns(call));
        if (is_on_gpu(call))
            last_use_ns = most(last_use_ns, gpu_end_ns(call));
    }
    stretches.list->from_ns = first_work_ns;
    phases->steady_from_ns = least(steady_from_ns(study, stretches), phases->end_ns);
    free(stretches.list);
    phases->steady_to_ns = most(least(last_use_ns, phases->end_ns), phases->steady_from_ns);
    if (has_windows(study->windows) && first_work_ns < phases->end_ns)
        extend_to_windows(study, phases);
    /* torch.profiler's schedule begins with a step of a program in full swing. */
    if (study->steps.are_profilers && phases->steady_from_ns == first_work_ns) {
        const struct step *last = &study->steps.list[study->steps.count - 1];
        phases->steady_from_ns = least(first_work_ns, study->steps.list->start_ns);
        phases->steady_to_ns = most(phases->steady_to_ns, least(last->end_ns, phases->end_ns));
    }
    phases->teardown_ns = teardown_ns(study);
    if (!study->selection->has_fixed_warmup)
        find_compiling(study);

    study->steady_places = allocate_array(trace->places.count, sizeof(bool));
    for (uint32_t i = 0; i < trace->places.count; i++)
        study->steady_places[i] =
            last_calls[i] && last_calls[i]->start_ns >= phases->steady_from_ns;
    free(last_calls);
}
