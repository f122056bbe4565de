#include "preload/hooks/lifecycle.h"

#include "preload/base/demangler.h"
#include "preload/buffer/call_buffer.h"
#include "preload/gpu/kernels.h"
#include "preload/gpu/program_handles.h"
#include "preload/gpu/resources.h"
#include "preload/gpu/streams.h"
#include "preload/hooks/unrecorded.h"
#include "preload/session/session.h"
#include "preload/session/writer.h"
#include "preload/timing/timer.h"
#include "preload/window/window.h"

static atomic_int primary_retains[MAX_DEVICES];

static atomic_int *retains_of(word device)
{
    return (unsigned)device < MAX_DEVICES ? &primary_retains[(unsigned)device] : NULL;
}

void after_init(const word *arguments)
{
    (void)arguments;
    session_note_driver_started();
    demangler_find();
}

static void prepare(struct context *context)
{
    if (timers_prepare(context))
        session_collect_before_new_exit_handlers();
}

void after_context_create(const word *arguments)
{
    struct context *context = context_for(*(CUcontext *)arguments[0]);
    if (!context)
        return;
    unrecorded_forget_launches();
    context->made_by_program = true;
    prepare(context);
}

void after_green_create(const word *arguments)
{
    struct context *context = context_for_green(*(void **)arguments[0]);
    if (context)
        context->is_green = true;
}

void after_primary_retain(const word *arguments)
{
    atomic_int *retains = retains_of(arguments[1]);
    if (retains)
        ++*retains;
    unrecorded_forget_launches();
    struct context *context = context_for(*(CUcontext *)arguments[0]);
    if (context)
        prepare(context);
}

/* If the context turns out to survive, its next use simply starts a new record of it. */
static int64_t retire(struct context *context)
{
    context->closing = true;
    int64_t waited_ns = writer_collect(context, now_ns());
    context_close(context);
    context->gone = true;
    timers_retire(context);
    context->retired_ns = now_ns();
    kernels_doubt_handles();
    return waited_ns;
}

int64_t before_context_destroy(const word *arguments, struct context *context)
{
    return arguments[0] && context ? retire(context) : 0;
}

int64_t before_primary_reset(const word *arguments, struct context *context)
{
    int64_t waited_ns = 0;
    for (context = all_contexts(); context; context = context->next) {
        if (!context->gone && context->device == (int)arguments[0] && !context->made_by_program)
            waited_ns += retire(context);
    }
    return waited_ns;
}

int64_t before_primary_release(const word *arguments, struct context *context)
{
    atomic_int *retains = retains_of(arguments[0]);
    int held = retains ? *retains : 0;
    while (held > 0 && !atomic_compare_exchange_weak(retains, &held, held - 1))
        continue;
    return held <= 1 ? before_primary_reset(arguments, context) : 0;
}

void after_capture_begin(const word *arguments)
{
    (void)arguments;
    open_captures++;
}

void after_capture_end(const word *arguments)
{
    (void)arguments;
    open_captures--;
}

void after_instantiate(const word *arguments)
{
    if (timers_use_records() && arguments[0])
        program_graph_examine(*(void **)arguments[0], (void *)arguments[1]);
}

void after_profiler_start(const word *arguments)
{
    (void)arguments;
    window_profiler_started();
}

int64_t before_profiler_stop(const word *arguments, struct context *context)
{
    (void)arguments, (void)context;
    call_buffer_catch_up();
    window_profiler_stopped();
    return 0;
}

void after_elapsed_time(const word *arguments)
{
    struct call *call = call_in_progress();
    if (!call || !(call->request.traits & READS_ELAPSED_TIME) || !arguments[0])
        return;
    call->outcome.read_ns = ns_from_ms(*(const float *)arguments[0]);
}

void after_managed_allocation(const word *arguments)
{
    (void)arguments;
    managed_memory_note();
}

void after_lookup_by_name(const word *arguments)
{
    kernel_note_name(*(void **)arguments[0], (const char *)arguments[2]);
}

/* cuDNN asks for a kernel's function before every launch. Only the first time loads anything. */
bool is_repeated_lookup(const word *arguments)
{
    struct kernel_handle *kernel = kernel_handle_for((void *)arguments[1]);
    struct context *context = current_context();
    if (!kernel || !context)
        return false;
    if (context_set_has(&kernel->looked_up_in, context))
        return true;
    context_set_add(&kernel->looked_up_in, context);
    return false;
}

void after_lookup_by_kernel(const word *arguments)
{
    kernel_note_alias(*(void **)arguments[0], (void *)arguments[1]);
}

int64_t before_unload(const word *arguments, struct context *context)
{
    (void)arguments, (void)context;
    kernels_doubt_handles();
    unrecorded_forget_launches();
    return 0;
}

int64_t before_stream_destroy(const word *arguments, struct context *context)
{
    (void)context;
    stream_forget((CUstream)arguments[0]);
    return 0;
}

int64_t before_event_destroy(const word *arguments, struct context *context)
{
    (void)context;
    program_event_forget((void *)arguments[0]);
    return 0;
}

int64_t before_graph_destroy(const word *arguments, struct context *context)
{
    (void)context;
    program_graph_forget((void *)arguments[0]);
    unrecorded_forget_launches();
    return 0;
}
