/* The PyTorch module whose `forward` a thread is in. Any thread that has a workspace. */
#ifndef SYNCPROF_TORCH_MODULES_H
#define SYNCPROF_TORCH_MODULES_H

#include "preload/sites/stack_tree.h"

/* A model that is freed leaves its addresses to the next. Whatever is remembered by a module's
 * address must have this in its key. */
uint64_t torch_modules_generation(int64_t time_ns);

/* The innermost of those in the calling thread's stack, as python_read_stack left it; or NULL. */
struct stack_node *torch_module_in_stack(int depth);
/* The same with no need to read the whole stack, once that module has been met. */
struct stack_node *torch_module_now(uintptr_t thread_state);

#endif
