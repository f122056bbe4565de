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

/* The caller frees them. */
static struct stretch *stretches_of(const struct trace *trace, int64_t first_work_ns, size_t *count)
{
    struct stretch *stretches = make_room(NULL, 0, sizeof *stretches);
    stretches[0] = (struct stretch){.from_ns = first_work_ns};
    *count = 1;
    EACH_CALL(trace, call) {
        extend(&stretches[*count - 1], call);
        if (!is_launch(call) || !did_run(call) || !(call->tags & TAG_FIRST))
            continue;
        stretches = make_room(stretches, *count, sizeof *stretches);
        stretches[(*count)++] = (struct stretch){.from_ns = return_ns(call)};
    }
    return stretches;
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
static int64_t steady_from_ns(const struct trace *trace, int64_t first_work_ns)
{
    size_t count = 0;
    struct stretch *stretches = stretches_of(trace, first_work_ns, &count);
    int64_t most_launches = 0, longest_ns = 0;
    for (size_t i = 0; i < count; i++) {
        most_launches = most(most_launches, stretches[i].launches);
        longest_ns = most(longest_ns, stretches[i].launches ? length_ns(&stretches[i]) : 0);
    }
    size_t first = 0;
    while (first < count && !is_steady(&stretches[first], most_launches, longest_ns))
        first++;
    int64_t from_ns = first < count && most_launches ? stretches[first].from_ns : first_work_ns;
    free(stretches);
    return from_ns;
}

/* A window that opens or closes on a program in full swing has no start-up at that end. */
static void extend_to_windows(const struct study *study, struct phases *phases)
{
    int64_t from_ns = spans_start_at(&study->recorded, phases->steady_from_ns);
    int64_t to_ns = spans_end_at(&study->recorded, phases->steady_to_ns);
    bool starts_up = !from_ns, shuts_down = to_ns >= phases->end_ns;
    EACH_CALL(study->trace, call) {
        starts_up |= is_real_setup(call) && call->start_ns <= phases->steady_from_ns;
        shuts_down |= is_real_setup(call) && call->start_ns >= phases->steady_to_ns;
    }
    if (!starts_up)
        phases->steady_from_ns = from_ns;
    if (!shuts_down)
        phases->steady_to_ns = to_ns;
}

void find_phases(struct study *study)
{
    const struct trace *trace = study->trace;
    struct phases *phases = &study->phases;
    int64_t first_work_ns = phases->first_call_ns = phases->end_ns;
    int64_t last_use_ns = 0;
    EACH_CALL(trace, call) {
        phases->first_call_ns = least(phases->first_call_ns, call->start_ns);
        if (is_work(call))
            first_work_ns = least(first_work_ns, call->start_ns);
        if (is_work(call) || call->kind == KIND_SYNC || call->blocked_ns > 0)
            last_use_ns = most(last_use_ns, return_ns(call));
        if (is_on_gpu(call))
            last_use_ns = most(last_use_ns, gpu_end_ns(call));
    }
    phases->steady_from_ns = least(steady_from_ns(trace, first_work_ns), phases->end_ns);
    phases->steady_to_ns = most(least(last_use_ns, phases->end_ns), phases->steady_from_ns);
    if (has_windows(study->windows) && first_work_ns < phases->end_ns)
        extend_to_windows(study, phases);

    study->steady_places = allocate_array(trace->places.count, sizeof(bool));
    EACH_CALL(trace, call)
        study->steady_places[call->place] |= call->start_ns >= phases->steady_from_ns;
}
