/* Room for the calling thread's slow paths, since its stack may be a small fiber's. */
#ifndef SYNCPROF_WORKSPACE_H
#define SYNCPROF_WORKSPACE_H

#include "preload/sites/peek.h"
#include "preload/sites/site_table.h"

#include <limits.h>

/* One path through the memo, laid out so that no step waits for the one before. */
struct shortcut {
    uint64_t first_key;
    uintptr_t answer;
    uint32_t count;
    uint32_t offsets[SHORTCUT_FRAMES]; /* of each return address, from the stack's base */
    uintptr_t addresses[SHORTCUT_FRAMES];
};

struct workspace {
    struct shortcut shortcuts[1 << SHORTCUT_BITS];
    char path[PATH_MAX];
    char function[MAX_FUNCTION_BYTES];
    struct return_slot {
        const uintptr_t *slot; /* where on the stack the return address lies */
        uintptr_t address;
    } returns[MAX_NATIVE_FRAMES];
    struct native_frame frames[MAX_KEPT_FRAMES];
    struct stack_line {
        struct site *site;
        const char *function;
        unsigned class;   /* enum code_class */
        uintptr_t module; /* of PyTorch's, that the frame is calling; or 0 */
    } lines[MAX_STACK_LINES];
    unsigned unsettled_contexts;
    struct peek_blocks peeked;
    struct witness {
        uintptr_t slot, value;
    } witnesses[MODULE_WITNESSES]; /* words that change when a module of PyTorch's is freed */
};

/* Set, and the memo open, once workspace_open has succeeded. */
extern _Thread_local struct workspace *workspace;

/* Once, before any is opened. `at_thread_exit` is to close it. */
void workspace_prepare(void (*at_thread_exit)(void *));
bool workspace_open(void);
void workspace_close(void);

#endif
