/* Under `auto` sampling, spares PyTorch its callbacks while the program only repeats itself. A
 * call's habit is its place in the program, what it launches, and the contexts of its thread's last
 * calls. One whose habit is known has the context that it had then. Any thread that has a
 * workspace. */
#ifndef SYNCPROF_HABITS_H
#define SYNCPROF_HABITS_H

#include "preload/context/operators.h"

struct habit {
    uint64_t key, place;
    bool is_seen; /* its operators are, and so can be learnt */
};

/* `place` tells its Python stack from others, and `call` what it launches. */
struct habit habit_of(uint64_t place, uint64_t call, const struct operator_state *operators);
/* Of one that is not seen. NULL if it is new, and then operators are watched again. */
struct stack_node *habit_recall(struct habit habit);
/* Of every call, once it has its context. */
void habit_note(struct habit habit, struct stack_node *context);

#endif
