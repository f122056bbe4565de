#include "analysis/study/gaps.h"

struct painter {
    struct study *study;
    struct spans window, steady_window, judged_window; /* as far as the host was recorded */
    bool is_in_whole, is_in_steady, is_in_judged;      /* from now on, until the next edge */
    int64_t edge_ns;
    uint32_t step; /* the first that is not yet painted */
    int64_t now_ns;
    int64_t until_ns[PART_PROFILER]; /* how long the calls so far keep each part going */
};

static void paint_steps(struct painter *painter, enum part part, int64_t to_ns)
{
    struct study *study = painter->study;
    for (; painter->step < study->end_step; painter->step++) {
        const struct step *step = &study->steps.list[painter->step];
        if (is_listed_step(study, step))
            study->step_splits[painter->step - study->first_step].parts_ns[part] +=
                or_zero(least(to_ns, step->end_ns) - most(painter->now_ns, step_from_ns(step)));
        if (step->end_ns > to_ns)
            break;
    }
}

static bool is_inside(struct painter *painter, const struct spans *window, int64_t time_ns)
{
    int64_t end_ns = spans_end_at(window, time_ns);
    painter->edge_ns =
        least(painter->edge_ns, end_ns > time_ns ? end_ns : spans_start_after(window, time_ns));
    return end_ns > time_ns;
}

static void paint_over_edge(struct painter *painter, enum part part, int64_t to_ns)
{
    struct wall *wall = &painter->study->wall;
    wall->whole.parts_ns[part] += spans_within(&painter->window, painter->now_ns, to_ns);
    wall->steady.parts_ns[part] += spans_within(&painter->steady_window, painter->now_ns, to_ns);
    wall->judged.parts_ns[part] += spans_within(&painter->judged_window, painter->now_ns, to_ns);
    painter->edge_ns = INT64_MAX;
    painter->is_in_whole = is_inside(painter, &painter->window, to_ns);
    painter->is_in_steady = is_inside(painter, &painter->steady_window, to_ns);
    painter->is_in_judged = is_inside(painter, &painter->judged_window, to_ns);
}

static void paint(struct painter *painter, enum part part, int64_t to_ns)
{
    int64_t from_ns = painter->now_ns;
    if (to_ns <= from_ns)
        return;
    struct study *study = painter->study;
    if (to_ns > painter->edge_ns) {
        paint_over_edge(painter, part, to_ns);
    } else {
        study->wall.whole.parts_ns[part] += painter->is_in_whole ? to_ns - from_ns : 0;
        study->wall.steady.parts_ns[part] += painter->is_in_steady ? to_ns - from_ns : 0;
        study->wall.judged.parts_ns[part] += painter->is_in_judged ? to_ns - from_ns : 0;
    }
    if (study->step_splits)
        paint_steps(painter, part, to_ns);
    /* What the profiler does in warm-up, it does once: a stopwatch is spoiled by that too. */
    if (part == PART_STARTUP || (part == PART_PROFILER && to_ns <= study->phases.steady_from_ns))
        spans_add(&study->startup, from_ns, least(to_ns, study->phases.steady_to_ns));
    if (part == PART_STARTUP)
        study->wall.after_gpu_ns +=
            spans_within(&painter->window, most(from_ns, study->phases.steady_to_ns), to_ns);
    painter->now_ns = to_ns;
}

static void paint_calls(struct painter *painter, int64_t to_ns)
{
    for (enum part part = 0; part < PART_PROFILER; part++)
        if (painter->until_ns[part] > painter->now_ns)
            paint(painter, part, least(painter->until_ns[part], to_ns));
}

static void note_causes(struct painter *painter, int64_t to_ns)
{
    struct study *study = painter->study;
    EACH_ACTIVITY(study, activity, painter->now_ns, to_ns)
        study->wall.causes_ns[activity->cause] += gpu_idle_within(
            study, &painter->judged_window, most(activity->from_ns, painter->now_ns),
            least(activity->to_ns, to_ns));
}

static void paint_code(struct painter *painter, int64_t to_ns, bool is_startup, bool is_own_code)
{
    struct study *study = painter->study;
    int64_t host_to_ns = is_startup ? 0 : least(to_ns, study->phases.steady_to_ns);
    if (is_own_code && host_to_ns > painter->now_ns) {
        int64_t own_ns = spans_within(&painter->judged_window, painter->now_ns, host_to_ns);
        study->wall.own_code_ns += own_ns;
        study->wall.own_code_idle_ns +=
            or_zero(own_ns - spans_within(&study->gpu_busy, painter->now_ns, host_to_ns));
        note_causes(painter, host_to_ns);
    }
    paint(painter, PART_HOST, host_to_ns);
    bool is_stuck = study->wall.hang && painter->now_ns >= study->phases.steady_to_ns;
    paint(painter, is_stuck ? PART_WAITING : PART_STARTUP, to_ns);
}

/* A framework can wait for the GPU outside any call. */
static void paint_host(struct painter *painter, int64_t to_ns, bool is_startup, bool is_own_code)
{
    const struct spans *waits = &painter->study->activities.gpu_waits;
    for (int64_t from_ns;
         waits->count && (from_ns = spans_start_after(waits, painter->now_ns)) < to_ns;) {
        paint_code(painter, from_ns, is_startup, is_own_code);
        paint(painter, PART_WAITING, least(spans_end_at(waits, from_ns), to_ns));
    }
    paint_code(painter, to_ns, is_startup, is_own_code);
}

enum part part_of(const struct study *study, const struct call *call)
{
    if (is_one_time(call) || is_tuning_at(study, call->start_ns))
        return PART_STARTUP;
    if (call->kind == KIND_SYNC)
        return call->marks & RELEASES_POOL ? PART_ALLOCATION : PART_WAITING;
    if (call->kind == KIND_MEMORY)
        return call->start_ns < study->phases.steady_from_ns ? PART_STARTUP : PART_ALLOCATION;
    return is_transfer(study->trace, call) && !(call->marks & UPDATES_GRAPH) ? PART_TRANSFERS
                                                                             : PART_LAUNCH;
}

/* A call's wait is painted after the rest of it, so that everything begins at some call's start. */
static void paint_run(struct painter *painter)
{
    struct study *study = painter->study;
    struct gap gap = {0}; /* through the pauses too, which `paint` leaves out */
    EACH_CALL(study->trace, call) {
        paint_calls(painter, call->start_ns);
        gap_move_to(&gap, call);
        if (gap.to_ns > gap.from_ns) {
            paint_host(painter, gap.from_ns + gap.host_ns, gap_is_startup(study, &gap),
                       !is_dispatch(study->trace, &gap, gap.host_ns));
            paint(painter, PART_PROFILER, gap.to_ns);
        }

        enum part part = part_of(study, call);
        int64_t *until_ns = painter->until_ns;
        bool is_trial = part == PART_STARTUP && is_tuning_at(study, call->start_ns);
        until_ns[part] =
            most(until_ns[part], is_trial ? return_ns(call) : call->start_ns + unblocked_ns(call));
        until_ns[PART_WAITING] = most(until_ns[PART_WAITING], return_ns(call));
        if (is_one_time(call))
            study->wall.setup_ns += spans_within(
                &painter->window, most(call->start_ns, gap.to_ns),
                least(call->start_ns + unblocked_ns(call), study->phases.steady_to_ns));
    }
    paint_calls(painter, study->phases.end_ns);
    paint(painter, PART_PROFILER, painter->now_ns + gap.owed_ns);
    if (study->wall.hang)
        paint(painter, PART_WAITING, study->phases.end_ns);
    paint_host(painter, study->phases.end_ns, false, true);
}

/* Work can outlast its recording window. Whatever the host did then, that result was not yet in. */
static void add_tails(struct split *split, const struct spans *all, const struct spans *recorded)
{
    split->parts_ns[PART_WAITING] +=
        spans_within(all, 0, INT64_MAX) - spans_within(recorded, 0, INT64_MAX);
}

static void measure_gpu(const struct study *study, const struct spans *transfers,
                        const struct spans *window, struct split *split)
{
    split->wall_ns = spans_within(window, 0, INT64_MAX);
    split->gpu_busy_ns = spans_common(&study->gpu_busy, window);
    split->gpu_transfers_ns = spans_common(transfers, window);
    devices_measure(study, window, split->gpu_ns);
}

static void measure_step(const struct study *study, const struct spans *transfers,
                         const struct step *step, struct split *split)
{
    struct span span = {step->end_ns, step->time_ns};
    if (is_listed_step(study, step))
        measure_gpu(study, transfers, &(struct spans){&span, 1}, split);
}

static struct spans steady_window_of(const struct study *study)
{
    return spans_clipped(&study->window, study->phases.steady_from_ns, study->phases.steady_to_ns);
}

void split_host_time(struct study *study)
{
    const struct phases *phases = &study->phases;
    struct wall *wall = &study->wall;
    struct spans steady_window = steady_window_of(study);
    struct painter painter = {.study = study,
                              .window = spans_clipped(&study->window, 0, INT64_MAX)};
    spans_keep(&painter.window, &study->recorded);
    painter.steady_window =
        spans_clipped(&painter.window, phases->steady_from_ns, phases->steady_to_ns);
    const struct spans *judged_window = study->pace.leads ? &study->typical : &steady_window;
    painter.judged_window = spans_clipped(judged_window, 0, INT64_MAX);
    spans_keep(&painter.judged_window, &study->recorded);
    painter.step = study->first_step;
    paint_run(&painter);
    add_tails(&wall->judged, judged_window, &painter.judged_window);
    add_tails(&wall->whole, &study->window, &painter.window);
    add_tails(&wall->steady, &steady_window, &painter.steady_window);
    spans_clear(&painter.judged_window);
    spans_clear(&steady_window);
    spans_clear(&painter.window);
    spans_clear(&painter.steady_window);
    wall->before_cuda_ns = least(spans_within(&study->window, 0, phases->first_call_ns),
                                 wall->whole.parts_ns[PART_STARTUP]);
}

/* When the GPU had nothing but transfers. Other work is listed only where it meets one. */
static struct spans lone_transfers(const struct study *study)
{
    struct spans transfers = {0}, beside = {0};
    int64_t transfers_end_ns = 0, others_end_ns = 0;
    for (size_t i = 0; i < study->gpu_order_count; i++) {
        const struct call *call = work_at(study, i);
        int64_t *end_ns = &others_end_ns;
        if (is_transfer(study->trace, call)) {
            spans_add(&transfers, call->gpu_start_ns, gpu_end_ns(call));
            end_ns = &transfers_end_ns;
        }
        *end_ns = most(*end_ns, gpu_end_ns(call));
        if (call->gpu_start_ns < transfers_end_ns)
            spans_add(&beside, call->gpu_start_ns, others_end_ns);
    }
    spans_merge(&beside, &study->inherited_work);
    spans_remove(&transfers, &beside);
    spans_clear(&beside);
    return transfers;
}

void split_gpu_time(struct study *study)
{
    struct wall *wall = &study->wall;
    struct spans steady_window = steady_window_of(study), transfers = lone_transfers(study);
    measure_gpu(study, &transfers, &study->window, &wall->whole);
    measure_gpu(study, &transfers, &steady_window, &wall->steady);
    measure_gpu(study, &transfers, study->pace.leads ? &study->typical : &steady_window,
                &wall->judged);
    for (uint32_t i = 0; study->step_splits && i < study->pace.count; i++)
        measure_step(study, &transfers, &study->steps.list[study->first_step + i],
                     &study->step_splits[i]);
    spans_clear(&transfers);
    spans_clear(&steady_window);
    wall->devices = study->used_devices;
    wall->gpu_unknown = !study->gpu_timed;
    wall->gpu_estimated = study->gpu_estimated;
}

static void split_add(struct split *sum, const struct split *split)
{
    sum->wall_ns += split->wall_ns;
    for (enum part part = 0; part < PART_COUNT; part++)
        sum->parts_ns[part] += split->parts_ns[part];
    sum->gpu_busy_ns += split->gpu_busy_ns;
    for (enum gpu_part part = 0; part < GPU_PART_COUNT; part++)
        sum->gpu_ns[part] += split->gpu_ns[part];
    sum->gpu_transfers_ns += split->gpu_transfers_ns;
}

void wall_add(struct wall *sum, const struct wall *wall)
{
    split_add(&sum->whole, &wall->whole);
    split_add(&sum->steady, &wall->steady);
    split_add(&sum->judged, &wall->judged);
    sum->before_cuda_ns += wall->before_cuda_ns;
    sum->own_code_ns += wall->own_code_ns;
    sum->own_code_idle_ns += wall->own_code_idle_ns;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        sum->causes_ns[cause] += wall->causes_ns[cause];
    sum->setup_ns += wall->setup_ns;
    sum->after_gpu_ns += wall->after_gpu_ns;
    sum->hang = sum->hang ? sum->hang : wall->hang;
    sum->closed_ns += wall->closed_ns;
    sum->devices = most(sum->devices, wall->devices);
    sum->gpu_unknown |= wall->gpu_unknown;
    sum->gpu_estimated |= wall->gpu_estimated;
}
