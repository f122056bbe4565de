/* Walks a thread's Python frames without the GIL. Its own cannot change while it is in a hook.
 * Any thread that has a workspace, while interpreter_is_running. */
#ifndef SYNCPROF_PYTHON_FRAMES_H
#define SYNCPROF_PYTHON_FRAMES_H

#include "preload/sites/peek.h"
#include "preload/sites/site.h"
#include "preload/sites/stack_tree.h"

struct python_place {
    struct site
        *site; /* the user's innermost line, else the most telling of a library's, or NULL */
    bool is_users;
    bool in_backward;   /* the innermost frame is autograd's */
    bool in_own_thread; /* no frame is the user's, and Python's `threading` started the thread */
};

struct python_place python_own_place(uintptr_t thread_state);
/* Between peek_begin and peek_end. If that thread is running, the answer may be wrong. */
struct python_place python_anothers_place(uintptr_t thread_state);
/* Likewise. It tells one of that thread's stacks from another, and reads no code. */
uint64_t python_anothers_stack_key(uintptr_t thread_state);
/* See site_of_python_clock. */
struct site *python_clock_site(uintptr_t thread_state, enum timeit_read *timeit);

/* Puts a whole stack in the workspace's `lines`, innermost first, and gives its depth. Another's is
 * read between peek_begin and peek_end, and has no modules. The next two go by what it left. */
int python_read_stack(enum whose whose, uintptr_t thread_state);
struct stack_node *python_stack_node(struct stack_node *outer, int depth);
struct site *python_users_line(int depth);

/* Of the function through which PyTorch calls a module, once python_read_stack has met it. */
extern _Atomic uintptr_t module_call_code;
/* Adds to a hash where each of the thread's own frames is, and which modules they call. */
uint64_t python_stack_key(uintptr_t thread_state, uint64_t hash);
/* The innermost of those modules, or 0. */
uintptr_t python_own_module(uintptr_t thread_state);

#endif
