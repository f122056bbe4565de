/* Walks a thread's Python frames without the GIL. Its own cannot change while it is in a hook.
 * Any thread that has a workspace, while interpreter_is_running. */
#ifndef SYNCPROF_PYTHON_FRAMES_H
#define SYNCPROF_PYTHON_FRAMES_H

#include "preload/sites/site.h"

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
/* See site_of_python_clock. */
struct site *python_clock_site(uintptr_t thread_state, enum timeit_read *timeit);

#endif
