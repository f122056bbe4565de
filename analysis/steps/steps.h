/* The steps of a program's main loop, and what came between them. See docs/reference/steps.md.
 *
 *     beats.c          the calls that make a rhythm, each with a sign for "the same call again"
 *     loop.c           how well one sign cuts those into like turns, and the sign that does best
 *     level.c          which of the nested loops is the step
 *     cut.c, marks.c   where each step begins and ends, by its calls or by the program's ranges
 *     between.c        what becomes of the calls between two steps
 *     pace.c           how long each took, and which are warm-up or slow
 */
#ifndef SYNCPROF_STEPS_STEPS_H
#define SYNCPROF_STEPS_STEPS_H

#include "analysis/support/spans.h"
#include "analysis/trace/trace.h"

enum stage {
    STAGE_STEADY,
    STAGE_WARMUP,
    /* Slow steps whose reason the trace shows. */
    STAGE_COMPILE,
    STAGE_CHECKPOINT,
    STAGE_EPOCH_START,
    /* Not steps. */
    STAGE_EVALUATION,
    STAGE_OTHER_WORK,
    STAGE_TEARDOWN,
    STAGE_COUNT
};

/* The host can be many steps ahead of the GPU. So a step ends when both are done with it, and its
 * time runs from the later of its start and the end of the one before. */
struct step {
    int64_t start_ns, host_end_ns, end_ns, time_ns;
    int64_t excess_ns;               /* over the median of its neighbours */
    uint32_t launches, thread, lane; /* the last: of its first launch */
    enum stage stage;
    bool is_slow, loads_code, compiles, saves;
    bool opens_round, follows_work; /* the second: by more than logging takes */
    bool is_partial;                /* a window cut it, so it only shows where the next begins */
};

/* A loop around the steps or inside them. Zeroed, there is none. */
struct level {
    int64_t count, median_ns;
};

/* Zeroed, it has none. */
struct steps {
    struct step *list, *interludes; /* each in order of start */
    uint32_t count, interlude_count;
    uint32_t *of_call;  /* each call's step or NONE, until the steps are timed */
    uint32_t warmup;    /* how many of the first are that */
    struct level parts; /* batches that a step accumulates */
    bool trains;        /* a step has a backward pass or an optimizer */
    bool are_profilers; /* they are those that the program told torch.profiler of */
    bool overlap;       /* threads take steps side by side */
};

struct step_source {
    const struct trace *trace;
    const struct spans *recorded;
    const struct spans *trials; /* of a tuner, which belong to no loop of the program's */
    bool has_ragged_start, has_ragged_end; /* each recording may begin or end in mid-step */
    const bool *marking_labels;            /* of the ranges that the user calls steps; or NULL */
};

void steps_find(struct steps *steps, const struct step_source *source);
void steps_release(struct steps *steps);

/* The step or interlude that the host was in then; or NULL. Of steps that overlap, only the last to
 * begin is tried. */
const struct step *step_at(const struct steps *steps, int64_t time_ns);

/* The distance that nearly all of these rising numbers keep; or 0. */
uint32_t period_of(const uint32_t *numbers, uint32_t count);

static inline int64_t step_from_ns(const struct step *step)
{
    return step->end_ns - step->time_ns;
}

static inline bool is_typical(const struct step *step)
{
    return step->stage == STAGE_STEADY && !step->is_slow;
}

static inline bool is_interlude(const struct step *step)
{
    return step->stage >= STAGE_EVALUATION;
}

/* Whether the host made the call in that step. */
static inline bool step_holds(const struct steps *steps, const struct step *step,
                              const struct call *call)
{
    return call->start_ns >= step->start_ns && call->start_ns < step->host_end_ns &&
           (!steps->overlap || call->thread == step->thread);
}

/* As step_at, for a walk over the calls: `near`, which may be NULL, is tried first. */
static inline const struct step *step_near(const struct steps *steps, const struct call *call,
                                           const struct step *near)
{
    return near && step_holds(steps, near, call) ? near : step_at(steps, call->start_ns);
}

#endif
