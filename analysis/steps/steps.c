#include "analysis/steps/turns.h"

#include "analysis/support/quantile.h"

/* A thread that keeps its own time, such as a monitor's, would blur the cuts. */
static void drop_bystanders(struct loop *loop, struct beats *beats)
{
    bool *threads = allocate_array(beats->trace->threads.count, sizeof *threads), drops = false;
    for (uint32_t i = 0; i < beats->count; i++)
        if (loop->roles[beats->signs[i]] == ROLE_ONCE || (beat_call(beats, i)->tags & TAG_BORROWED))
            threads[beat_call(beats, i)->thread] = true;
    for (uint32_t i = 0; i < beats->count && !drops; i++)
        drops = !threads[beat_call(beats, i)->thread];
    if (drops) {
        beats_keep_threads(beats, threads);
        loop_replace(loop, loop_marked_by(beats, loop->marker));
    }
    free(threads);
}

static struct level level_of(const struct beats *beats, const struct sign *marker)
{
    int64_t *times_ns = allocate_array(marker->count, sizeof *times_ns);
    for (uint32_t i = 1; i < marker->count; i++)
        times_ns[i - 1] = or_zero(beat_call(beats, marker->beats[i])->start_ns -
                                  beat_call(beats, marker->beats[i - 1])->start_ns);
    struct level level = {marker->count,
                          rank_median((struct ranked){times_ns, NULL, marker->count - 1})};
    free(times_ns);
    return level;
}

static uint32_t outermost(const struct stacks *stacks, uint32_t frame)
{
    while (frame != NONE && frame_at(stacks, frame)->parent != NONE)
        frame = frame_at(stacks, frame)->parent;
    return frame;
}

/* Calls alone do not show where a model with nothing but like layers starts again. */
static bool turns_in_model(const struct loop *loop, const struct beats *beats)
{
    const struct stacks *stacks = &beats->trace->stacks;
    uint32_t one = module_of_call(beats->trace, beat_call(beats, loop->from));
    uint32_t next = module_of_call(beats->trace, beat_call(beats, loop->to));
    return one != next && outermost(stacks, one) == outermost(stacks, next);
}

static struct turns find_turns(struct steps *steps, struct beats *beats,
                               const struct step_source *source)
{
    const struct sign *part = NULL;
    struct loop loop = loop_of_steps(beats, &part);
    if (loop.marker && turns_in_model(&loop, beats)) {
        beats_release(beats);
        beats_make(beats, source, true);
        loop_replace(&loop, loop_of_steps(beats, &part));
    }
    bool has_threads = beats->trace->threads.count > 1;
    if (has_threads && beats_are_of_workers(beats, loop.marker ? loop.marker->count : 0)) {
        beats_sort_by_thread(beats);
        loop_replace(&loop, loop_of_steps(beats, &part));
    }
    if (!loop.marker)
        return (struct turns){0};
    if (part)
        steps->parts = level_of(beats, part);
    if (has_threads)
        drop_bystanders(&loop, beats);
    struct turns turns = turns_of_loop(&loop, beats, source);
    free(loop.roles);
    return turns;
}

static void cut_into_steps(struct steps *steps, const struct step_source *source)
{
    struct beats beats;
    beats_make(&beats, source, false);
    struct turns turns = find_turns(steps, &beats, source);
    struct turns marked = turns_of_ranges(&beats, &turns);
    if (marked.count && marked.count != turns.count)
        steps->parts = (struct level){0};
    const struct turns *chosen = marked.count ? &marked : &turns;
    if (chosen->count >= FEWEST_TURNS)
        steps_of_turns(steps, chosen, &beats, source);
    free(marked.list);
    free(turns.list);
    beats_release(&beats);
}

void steps_find(struct steps *steps, const struct step_source *source)
{
    const struct trace *trace = source->trace;
    *steps = (struct steps){.of_call = allocate_array(trace->call_count, sizeof(uint32_t))};
    memset(steps->of_call, 0xFF, trace->call_count * sizeof(uint32_t));
    if (source->marking_labels)
        steps_of_marks(steps, source);
    else
        steps_of_profiler(steps, trace);
    if (!source->marking_labels && !steps->count)
        cut_into_steps(steps, source);
    if (steps->count)
        steps_pace(steps, source, source->marking_labels || steps->are_profilers);
    if (!steps->count)
        steps_release(steps);
}

static const struct step *step_among(const struct step *list, uint32_t count, int64_t time_ns)
{
    uint32_t low = 0;
    for (uint32_t high = count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (list[middle].start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low && time_ns < list[low - 1].host_end_ns ? &list[low - 1] : NULL;
}

const struct step *step_at(const struct steps *steps, int64_t time_ns)
{
    /* Most who ask are walking through time. */
    static _Thread_local uint32_t last;
    if (last + 1 < steps->count && steps->list[last].start_ns <= time_ns &&
        time_ns < least(steps->list[last].host_end_ns, steps->list[last + 1].start_ns))
        return &steps->list[last];
    const struct step *step = step_among(steps->list, steps->count, time_ns);
    last = step ? (uint32_t)(step - steps->list) : last;
    return step ? step : step_among(steps->interludes, steps->interlude_count, time_ns);
}

void steps_release(struct steps *steps)
{
    free(steps->list);
    free(steps->interludes);
    free(steps->of_call);
    *steps = (struct steps){0};
}
