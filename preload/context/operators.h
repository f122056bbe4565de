/* The PyTorch operators that the calling thread is inside. The program's threads. */
#ifndef SYNCPROF_OPERATORS_H
#define SYNCPROF_OPERATORS_H

#include "preload/sites/stack_tree.h"

/* From a recorded CUDA call. One that is a library's or a kernel's first may be PyTorch's first. */
void operators_attend(bool may_be_first);

struct operator_state {
    uint64_t key;              /* tells one nesting of operators from another; 0 for none */
    struct stack_node *module; /* in a backward pass, the one whose forward caused it; or NULL */
    bool in_backward, is_watching, is_resting;
    uint8_t flags; /* enum context_flag */
};

/* Once for each CUDA call. */
struct operator_state operators_take_call(void);
/* The innermost; or NULL. */
struct stack_node *operators_node(void);

/* Watching costs PyTorch 200 ns an operator. At rest none is seen, and each call must give the
 * autograd nodes that were made since the last their module, in case it wakes before their backward
 * pass. */
void operators_rest(void);
void operators_wake(void);
void operators_credit(struct stack_node *module);
/* How often watching has begun again. */
extern _Atomic unsigned operators_wakings;

#endif
