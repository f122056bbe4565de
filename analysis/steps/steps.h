/* The steps of a program's main loop. See docs/steps.md.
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
    STAGE_COUNT
};

/* The host can be many steps ahead of the GPU. So a step ends when both are done with it, and its
 * time runs from the later of its start and the end of the one before. */
struct step {
    int64_t start_ns, host_end_ns, end_ns, time_ns;
    int64_t excess_ns; /* over the median of its neighbours */
    uint32_t launches;
    enum stage stage;
    bool is_slow, loads_code, compiles, opens_round, saves;
};

/* Zeroed, it has none. */
struct steps {
    struct step *list; /* in order of start */
    uint32_t count;
    uint32_t *of_call; /* each call's step or NONE, until the steps are timed */
    uint32_t warmup;   /* how many of the first are that */
    bool overlap;      /* threads take steps side by side */
};

struct step_source {
    const struct trace *trace;
    const struct spans *recorded;
    bool has_ragged_start, has_ragged_end; /* the recording may begin or end in mid-step */
};

void steps_find(struct steps *steps, const struct step_source *source);
void steps_release(struct steps *steps);

/* The distance that nearly all of these rising numbers keep; or 0. */
uint32_t period_of(const uint32_t *numbers, uint32_t count);

static inline int64_t step_from_ns(const struct step *step)
{
    return step->end_ns - step->time_ns;
}

#endif
