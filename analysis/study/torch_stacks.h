/* What a Python stack says about the phase of a PyTorch program, and about who made a call. */
#ifndef SYNCPROF_STUDY_TORCH_STACKS_H
#define SYNCPROF_STUDY_TORCH_STACKS_H

#include "analysis/study/origins.h"

struct stack_reader {
    const struct stacks *stacks;
    const uint8_t *signs; /* from the next */
    bool skips_compilers; /* what one captures is the program's own work when it is replayed */
};

/* The caller frees them. */
uint8_t *signs_of_frames(const struct stacks *stacks);

/* Of the stack that ends in a Python frame, or in NONE. */
enum phase phase_of_stack(const struct stack_reader *reader, uint32_t python);
/* Fills in all but the module. */
void read_context(const struct stack_reader *reader, const struct call_context *context,
                  struct origin *origin);

/* Whether it is a frame of `Module.__call__`; and the one of those that each module has once. */
bool is_module_dispatch(const struct stacks *stacks, const struct frame *frame);
bool is_module_call(const struct stacks *stacks, const struct frame *frame);

#endif
