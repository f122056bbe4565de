/* Finds the node of the flame graph for a stack of one trace. */
#ifndef SYNCPROF_TABLES_FLAME_STACKS_H
#define SYNCPROF_TABLES_FLAME_STACKS_H

#include "analysis/tables/flame.h"

struct flame_stacks {
    struct flame *flame;
    const struct study *study;
    char **names;     /* of each frame; NULL until it is needed */
    struct map known; /* from what decides a call's stack to its node */
};

struct flame_stacks flame_stacks_new(struct flame *flame, const struct study *study);
void flame_stacks_release(struct flame_stacks *stacks);

/* Python's frames and modules, then operators, native frames, and the kernel or function. A call
 * with no context has its ranges and site instead. */
uint32_t node_of_call(struct flame_stacks *stacks, const struct call *call);
/* Python's frames, then the cause in brackets. */
uint32_t node_of_activity(struct flame_stacks *stacks, const struct activity *activity);

#endif
