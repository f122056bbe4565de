#include "analysis/steps/turns.h"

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

static struct turns find_turns(struct beats *beats, const struct step_source *source)
{
    struct loop loop = loop_of_steps(beats);
    bool has_threads = beats->trace->threads.count > 1;
    if (has_threads && beats_are_of_workers(beats, loop.marker ? loop.marker->count : 0)) {
        beats_sort_by_thread(beats);
        loop_replace(&loop, loop_of_steps(beats));
    }
    if (!loop.marker)
        return (struct turns){0};
    if (has_threads)
        drop_bystanders(&loop, beats);
    struct turns turns = turns_of_loop(&loop, beats, source);
    free(loop.roles);
    return turns;
}

static void cut_into_steps(struct steps *steps, const struct step_source *source)
{
    struct beats beats;
    beats_make(&beats, source->trace);
    struct turns turns = find_turns(&beats, source);
    struct turns marked = turns_of_ranges(&beats, &turns);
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
    cut_into_steps(steps, source);
    if (steps->count)
        steps_pace(steps, trace);
    else
        steps_release(steps);
}

void steps_release(struct steps *steps)
{
    free(steps->list);
    free(steps->of_call);
    *steps = (struct steps){0};
}
