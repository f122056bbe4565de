/* Steps on their way from beats to times: what the files that steps.h lists hand each other. */
#ifndef SYNCPROF_STEPS_TURNS_H
#define SYNCPROF_STEPS_TURNS_H

#include "analysis/steps/loop.h"
#include "analysis/steps/steps.h"

/* The beats that are surely one step's. Those between two turns are still to be given out. */
struct turn {
    uint32_t from, to;
    uint32_t range; /* that marks it; or NONE */
};

struct turns {
    struct turn *list;
    uint32_t count;
};

/* Whether the recording paused before a beat, or another worker's begin with it. */
bool follows_break(const struct beats *beats, const struct step_source *source, uint32_t beat);

/* Whether the window that holds a moment opened on a program in full swing, at a time that was not
 * the program's choice. */
bool opens_in_mid_run(const struct step_source *source, int64_t time_ns);

/* cut.c */
struct turns turns_of_loop(const struct loop *loop, const struct beats *beats,
                           const struct step_source *source);
/* marks.c: by ranges that are named as steps, or that come once in each of the turns `found`. */
struct turns turns_of_ranges(const struct beats *beats, const struct turns *found);

/* between.c fills in `list` and `of_call`, with interludes among the steps, and host times. */
void steps_of_turns(struct steps *steps, const struct turns *turns, const struct beats *beats,
                    const struct step_source *source);
/* marks.c does the same for ranges that the user chose: each is a step, and nothing else is. */
void steps_of_marks(struct steps *steps, const struct step_source *source);
/* And for those that the program told torch.profiler of, if any. */
void steps_of_profiler(struct steps *steps, const struct trace *trace);
/* pace.c does the rest. */
void steps_pace(struct steps *steps, const struct step_source *source, bool are_marked);

static inline struct step *steps_add(struct steps *steps, struct step step)
{
    steps->list = make_room(steps->list, steps->count, sizeof step);
    steps->list[steps->count] = step;
    return &steps->list[steps->count++];
}

static inline void turns_add(struct turns *turns, struct turn turn)
{
    turns->list = make_room(turns->list, turns->count, sizeof turn);
    turns->list[turns->count++] = turn;
}

#endif
