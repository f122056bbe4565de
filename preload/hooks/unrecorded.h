/* Calls outside the recording window, and the little that we must know of them. The program's
 * threads. */
#ifndef SYNCPROF_UNRECORDED_H
#define SYNCPROF_UNRECORDED_H

#include "preload/hooks/runtime_call.h"
#include "preload/window/window.h"

/* A runtime call that began inside the window is recorded whole. */
static inline bool is_unrecorded(void)
{
    return !window_is_open() && !runtime_call_is_recorded();
}

/* Contexts, captures and handles come and go whether or not the window is open. */
static inline bool is_always_watched(const struct hook_class *class)
{
    return class->before || class->after_success || (class->flags & IS_RESOLVER);
}

/* Takes the call's first two arguments. It leaves errno alone, and calls no driver function. */
void unrecorded_note(const struct hook *hook, word first, word second);

#endif
