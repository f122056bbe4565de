#include "preload/hooks/lifecycle.h"

#include "preload/gpu/calibration.h"
#include "preload/gpu/kernels.h"
#include "preload/gpu/program_handles.h"
#include "preload/gpu/streams.h"
#include "preload/session.h"
#include "preload/writer/writer.h"

static atomic_int primary_retains[MAX_DEVICES];

static atomic_int *retains_of(word device)
{
    return (unsigned)device < MAX_DEVICES ? &primary_retains[(unsigned)device] : NULL;
}

void after_init(const word *arguments)
{
    (void)arguments;
    session_note_driver_started();
}

void after_context_create(const word *arguments)
{
    struct context *context = context_for(*(CUcontext *)arguments[0]);
    if (!context)
        return;
    context->made_by_program = true;
    calibrate(context);
}

void after_primary_retain(const word *arguments)
{
    atomic_int *retains = retains_of(arguments[1]);
    if (retains)
        ++*retains;
    struct context *context = context_for(*(CUcontext *)arguments[0]);
    if (context)
        calibrate(context);
}

/* If the context turns out to survive, its next use simply starts a new record of it. */
static void retire(struct context *context)
{
    context->closing = true;
    writer_collect(context, now_ns());
    context_close(context);
    context->gone = true;
    event_pool_discard(&context->events);
    kernels_doubt_handles();
}

void before_context_destroy(const word *arguments, struct context *context)
{
    if (arguments[0] && context)
        retire(context);
}

void before_primary_reset(const word *arguments, struct context *context)
{
    for (context = all_contexts(); context; context = context->next) {
        if (context->device == (int)arguments[0] && !context->made_by_program && !context->gone)
            retire(context);
    }
}

void before_primary_release(const word *arguments, struct context *context)
{
    atomic_int *retains = retains_of(arguments[0]);
    int held = retains ? *retains : 0;
    while (held > 0 && !atomic_compare_exchange_weak(retains, &held, held - 1))
        continue;
    if (held <= 1)
        before_primary_reset(arguments, context);
}

void after_lookup_by_name(const word *arguments)
{
    kernel_note_name(*(void **)arguments[0], (const char *)arguments[2]);
}

/* cuDNN asks for a kernel's function before every launch. Only the first time loads anything. */
bool is_kernel_loaded(const word *arguments)
{
    struct kernel *kernel = kernel_for((void *)arguments[1]);
    struct context *context = current_context();
    return kernel && context && !kernel_is_new_to(kernel, context);
}

void after_lookup_by_kernel(const word *arguments)
{
    kernel_note_alias(*(void **)arguments[0], (void *)arguments[1]);
}

void before_unload(const word *arguments, struct context *context)
{
    (void)arguments, (void)context;
    kernels_doubt_handles();
}

void before_stream_destroy(const word *arguments, struct context *context)
{
    (void)context;
    stream_forget((CUstream)arguments[0]);
}

void before_event_destroy(const word *arguments, struct context *context)
{
    (void)context;
    program_event_forget((void *)arguments[0]);
}

void before_graph_destroy(const word *arguments, struct context *context)
{
    (void)context;
    program_graph_forget((void *)arguments[0]);
}
