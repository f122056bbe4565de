/* A thread that makes random, valid CUDA calls. Its seed decides them all. */
#ifndef STRESS_CALLER_H
#define STRESS_CALLER_H

#include "tests/stress/tally.h"

#include <cuda.h>

#define OWN_STREAMS 2
#define OWN_EVENTS 2

/* A context, with a stream and an event that all its threads use. */
struct place {
    CUcontext context;
    int device;
    bool is_shared;
    bool has_captures; /* which rule out a wait for the whole context */
    CUstream stream;
    CUevent event;
};

struct caller {
    unsigned short random[3];
    int64_t longest_kernel_ns;
    /* Told of each call just before it is made. */
    void (*note)(struct caller *caller, const struct call_facts *call);

    const struct place *place;
    CUstream streams[OWN_STREAMS];
    CUevent events[OWN_EVENTS];
    CUgraphExec graph;
    bool is_capturing;
    int pushed_ranges;
};

void caller_seed(struct caller *caller, uint64_t seed);
uint32_t caller_random_below(struct caller *caller, uint32_t limit);

/* Once, before any other thread calls. The first only initializes the driver. */
void caller_start_cuda(struct caller *caller);
void caller_make_shared_places(struct caller *caller);

/* A context of the caller's own. */
void caller_make_place(struct caller *caller, struct place *place);
void caller_destroy_place(struct caller *caller, const struct place *place);

/* NULL for any shared place. Leaving destroys the caller's handles, with work still in flight. */
void caller_enter(struct caller *caller, const struct place *place);
void caller_leave(struct caller *caller);

/* Between those two: one call, or a few that belong together. */
void caller_act(struct caller *caller);
void caller_synchronize(struct caller *caller);
void caller_pop_ranges(struct caller *caller);

#endif
