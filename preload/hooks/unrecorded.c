#include "preload/hooks/unrecorded.h"

#include "preload/gpu/kernels.h"
#include "preload/gpu/program_handles.h"
#include "preload/hooks/roles.h"
#include "preload/window/window.h"

#include <errno.h>

/* Or its first launch in the window would pass for the one that loads it. */
static void note_launch(const struct hook *hook, const word *arguments)
{
    int saved_errno = errno;
    if (hook->roles[0] == GRAPH) {
        struct program_graph *graph = program_graph_for((void *)arguments[0]);
        if (graph && !graph->launched)
            graph->launched = true;
    } else if (hook->roles[0] == FUNCTION || hook->roles[1] == FUNCTION) {
        kernel_note_unrecorded_launch((void *)arguments[hook->roles[0] != FUNCTION]);
    }
    errno = saved_errno;
}

void unrecorded_note(const struct hook *hook, const word *arguments)
{
    if (window_is_barred()) {
        if (!(hook->class->flags & NO_ROW))
            window_count_missed_call();
    } else if (hook->class->kind == KIND_KERNEL || hook->class->kind == KIND_GRAPH) {
        if (hook->class->effect == EFFECT_WORK)
            note_launch(hook, arguments);
    }
}
