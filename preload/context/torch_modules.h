/* The PyTorch module whose `forward` a thread is in. Any thread that has a workspace. */
#ifndef SYNCPROF_TORCH_MODULES_H
#define SYNCPROF_TORCH_MODULES_H

#include "preload/sites/stack_tree.h"

/* The innermost of those in the calling thread's stack, as python_read_stack left it; or NULL. */
struct stack_node *torch_module_in_stack(int depth);
/* The same with no need to read the whole stack, once that module has been met. */
struct stack_node *torch_module_now(uintptr_t thread_state);

#endif
