/* What the interpreter as a whole is doing. The sampler, between peek_begin and peek_end. */
#ifndef SYNCPROF_PYTHON_STATE_H
#define SYNCPROF_PYTHON_STATE_H

#include <stdbool.h>
#include <stdint.h>

/* Zeroed if it cannot be told. */
struct python_state {
    bool collects;        /* garbage */
    bool is_gil;          /* the futex that was asked about */
    uintptr_t gil_holder; /* its thread state; 0 if the GIL is free */
    int holder_tid;       /* 0 before 3.11 */
};

/* For a thread with no state of its own, it goes by the last that had one. */
struct python_state python_state_read(uintptr_t thread_state, uintptr_t futex);

#endif
