#include "preload/hooks/unrecorded.h"

#include "preload/gpu/bracket.h"
#include "preload/gpu/kernels.h"
#include "preload/gpu/program_handles.h"
#include "preload/hooks/roles.h"

__attribute__((noinline)) static void note_graph_launch(void *handle)
{
    struct program_graph *graph = program_graph_for(handle);
    if (graph && !graph->launched)
        graph->launched = true;
}

/* Launches are noted, or the first in the window would pass for the one that loads the code. */
void unrecorded_note(const struct hook *hook, word first, word second)
{
    if (window_is_barred()) {
        if (!(hook->class->flags & NO_ROW))
            window_count_missed_call();
    } else if (hook->class->kind == KIND_KERNEL) {
        if (hook->roles[0] == FUNCTION || hook->roles[1] == FUNCTION)
            kernel_note_unrecorded_launch((void *)(hook->roles[0] == FUNCTION ? first : second));
    } else if (hook->class->kind == KIND_GRAPH) {
        note_graph_launch((void *)first);
    } else if (hook->class->traits & IS_GATE) {
        bracket_note_unrecorded_gate();
    }
}
