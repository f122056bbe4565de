#include "preload/hooks/unrecorded.h"

#include "preload/gpu/kernels.h"
#include "preload/gpu/program_handles.h"
#include "preload/timing/bracket.h"

_Atomic word noted_launches[1 << NOTED_LAUNCH_BITS];
READ_MOSTLY _Atomic word noted_epoch;

/* Or its first launch in the window would pass for the one that loads it. */
static void note_launch(enum trace_kind kind, word handle)
{
    word mark = handle + noted_epoch;
    struct program_graph *graph = kind == KIND_GRAPH ? program_graph_for((void *)handle) : NULL;
    if (graph)
        graph->launched = true;
    else if (kind == KIND_KERNEL)
        kernel_note_unrecorded_launch((void *)handle);
    atomic_store_explicit(noted_launch_slot(handle), mark, memory_order_release);
}

void unrecorded_note(const struct hook *hook, const word *arguments)
{
    word handle = launched_handle(hook, arguments[0], arguments[1]);
    if (window_is_barred()) {
        if (!(hook->class->flags & NO_ROW))
            window_count_missed_call();
    } else if (handle) {
        note_launch(hook->class->kind, handle);
    } else if (hook->class->traits & IS_GATE) {
        bracket_note_unrecorded_gate();
    }
}

void unrecorded_forget_launches(void)
{
    noted_epoch += HASH_FACTOR;
}
