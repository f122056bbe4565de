/* The turns into which one sign, the marker, cuts the beats: from each of its own to the next. */
#ifndef SYNCPROF_STEPS_LOOP_H
#define SYNCPROF_STEPS_LOOP_H

#include "analysis/steps/beats.h"

enum role {
    ROLE_RARE,
    ROLE_USUAL,
    ROLE_ONCE, /* usual, and once a turn */
};

/* Zeroed, it is no loop. */
struct loop {
    const struct sign *marker;
    uint8_t *roles; /* enum role, of each sign */
    uint32_t usual_signs, whole_turns;
    uint32_t from, to; /* the beats of a typical turn */
    unsigned traits;   /* of the usual signs */
    double weight;     /* that it explains */
};

struct loop loop_marked_by(const struct beats *beats, const struct sign *marker);
/* The innermost of those that explain most of the run. */
struct loop loop_innermost(const struct beats *beats);
/* Marks it anew, by a sign that comes in its turns and nowhere else, if there is one. */
void loop_settle(struct loop *loop, const struct beats *beats);
void loop_replace(struct loop *loop, struct loop other);

/* How many of the usual signs are among some beats. `seen` has a zeroed item for each sign, and
 * serves calls whose `from` rises. */
uint32_t loop_signs_in(const struct loop *loop, const struct beats *beats, uint32_t from,
                       uint32_t to, uint32_t *seen);

/* level.c: the loop whose turns the programmer would call steps. `part` gets the marker of the
 * batches that a step accumulates, or NULL. */
struct loop loop_of_steps(const struct beats *beats, const struct sign **part);

#endif
