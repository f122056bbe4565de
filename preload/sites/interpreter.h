/* The CPython in this process, if it is one whose frames we can read. Any thread. */
#ifndef SYNCPROF_INTERPRETER_H
#define SYNCPROF_INTERPRETER_H

#include "preload/base/loader.h"
#include "preload/sites/python_layout.h"

#include <stdatomic.h>

struct interpreter {
    atomic_bool is_readable; /* the rest is set before this, and never again */
    bool runs_command;       /* `python -c` */
    struct python_layout layout;
    uintptr_t runtime; /* _PyRuntime, or 0 */
    int (*is_initialized)(void);
    void *(*this_thread)(void);
};

extern struct interpreter interpreter;

bool interpreter_is_in(const struct loaded_module *module);

/* True if the module holds a CPython. The first one that does becomes `interpreter`.
 * `is_the_program` is false if another program embeds it, and then this takes the loader's lock. */
bool interpreter_adopt(const struct loaded_module *module, bool is_the_program);
/* Adopts the embedded one that has this code. */
void interpreter_adopt_at(const void *code);

/* False before it has started and once it is finalizing, when it frees other threads' frames. */
static inline bool interpreter_is_running(void)
{
    return interpreter.is_readable && interpreter.is_initialized();
}

#endif
