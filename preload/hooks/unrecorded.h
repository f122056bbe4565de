/* Calls outside the recording window, and the little that we must know of them. The program's
 * threads. */
#ifndef SYNCPROF_UNRECORDED_H
#define SYNCPROF_UNRECORDED_H

#include "preload/base/hash.h"
#include "preload/base/tuning.h"
#include "preload/gpu/open_captures.h"
#include "preload/hooks/roles.h"
#include "preload/hooks/runtime_call.h"
#include "preload/window/window.h"

/* The kernels and graphs that have been noted lately. Each is its handle plus the epoch. */
extern _Atomic word noted_launches[1 << NOTED_LAUNCH_BITS], noted_epoch;

/* A runtime call that began inside the window is recorded whole. */
static inline bool is_unrecorded(void)
{
    return !window_is_open() && !runtime_call_is_recorded();
}

/* From a call's first two arguments. 0 if it launches nothing. */
static inline word launched_handle(const struct hook *hook, word first, word second)
{
    if (hook->class->kind != KIND_KERNEL && hook->class->kind != KIND_GRAPH)
        return 0;
    if (hook->roles[0] == FUNCTION || hook->roles[0] == GRAPH)
        return first;
    return hook->roles[1] == FUNCTION ? second : 0;
}

static inline _Atomic word *noted_launch_slot(word handle)
{
    return &noted_launches[handle * HASH_FACTOR >> (64 - NOTED_LAUNCH_BITS)];
}

/* True if a wrapper need only jump on. It makes no call, so the arguments can stay where they are.
 */
static inline bool is_of_no_interest(const struct hook *hook, word first, word second)
{
    const struct hook_class *class = hook->class;
    /* Contexts, captures and handles come and go whether or not the window is open. */
    if (class->before || class->after_success || (class->flags & IS_RESOLVER) ||
        (class->traits & IS_GATE) || !is_unrecorded())
        return false;
    if (window_is_barred())
        return !window_counts_missed_calls;
    if (captures_are_watched())
        return false;
    word handle = launched_handle(hook, first, second);
    return !handle || *noted_launch_slot(handle) == handle + noted_epoch;
}

/* For any other call outside the window. It calls no driver function. */
void unrecorded_note(const struct hook *hook, const word *arguments);
/* A handle may now mean other code, or the same in a new context. */
void unrecorded_forget_launches(void);

#endif
