/* The fake driver's code and launches. */
#include "preload/timing/cupti/abi.h"
#include "tests/fake/device.h"

#include <stdio.h>
#include <stdlib.h>

#define FAULTING_KERNEL (-1)
#define DEPENDENT_ATTRIBUTE 6

int64_t launch_delay_ns, launches_until_stall, last_kernel_start_ns, dependent_overlap;

/* A module is its one function, and loading the next reuses the handle, as a real driver may. */
static struct fake_function *unloaded;

static int load_module(const struct fake_call *call)
{
    wait_for(current_context, latest_free_ns(current_context, false));
    *(struct fake_function **)call->w[0] = unloaded ? unloaded : allocate(sizeof *unloaded);
    unloaded = NULL;
    return 0;
}

static int unload_module(const struct fake_call *call)
{
    unloaded = (struct fake_function *)call->w[0];
    return 0;
}

static int get_function(const struct fake_call *call)
{
    struct fake_function *function = (struct fake_function *)call->w[1];
    snprintf(function->name, sizeof function->name, "%s", (const char *)call->w[2]);
    function->loaded = true;
    *(struct fake_function **)call->w[0] = function;
    return 0;
}

static int get_kernel(const struct fake_call *call)
{
    struct fake_function *kernel = allocate(sizeof *kernel);
    snprintf(kernel->name, sizeof kernel->name, "%s", (const char *)call->w[2]);
    kernel->is_kernel_handle = true;
    *(struct fake_function **)call->w[0] = kernel;
    return 0;
}

static void load(struct fake_function *function)
{
    if (!function->loaded)
        spend(LAZY_LOAD_NS);
    function->loaded = true;
}

static int function_of_kernel(const struct fake_call *call)
{
    struct fake_function *kernel = (struct fake_function *)call->w[1];
    load(kernel);
    struct fake_function *function = allocate(sizeof *function);
    *function = *kernel;
    function->is_kernel_handle = false;
    *(struct fake_function **)call->w[0] = function;
    return 0;
}

static int finish_launch(struct fake_stream *stream)
{
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    return blocking && *blocking == '1' ? wait_for(stream->context, stream->free_ns) : 0;
}

/* A kernel's first parameter is how long it runs. */
static int launch_on(struct fake_stream *stream, word function, unsigned blocks, unsigned threads,
                     word parameters)
{
    if (!stream || !function || !blocks || !threads)
        return !stream ? INVALID_CONTEXT : !function ? INVALID_HANDLE : INVALID_VALUE;
    load((struct fake_function *)function);
    spend(LAUNCH_CALL_NS + (--launches_until_stall ? 0 : 2 * MS));
    int64_t duration_ns = **(int64_t **)parameters;
    int64_t exec_ns = max_ns(duration_ns, EMPTY_KERNEL_NS);
    enqueue_work(stream,
                 (struct fake_work){.duration_ns = launch_delay_ns + KERNEL_SETUP_NS + exec_ns,
                                    .exec_ns = exec_ns,
                                    .record_kind = RECORD_KERNEL,
                                    .name = ((struct fake_function *)function)->name,
                                    .blocks = blocks,
                                    .threads = threads});
    stream->launched_ns = now_ns();
    if (dependent_overlap)
        stream->overlap_from_ns = stream->free_ns - duration_ns + duration_ns / dependent_overlap;
    last_kernel_start_ns = stream->free_ns - exec_ns;
    if (duration_ns == FAULTING_KERNEL)
        stream->context->fault_ns = stream->free_ns;
    return finish_launch(stream);
}

static int launch(const struct fake_call *call)
{
    const word *w = call->w;
    return launch_on(stream_of(w[8], call->per_thread), w[0], (unsigned)w[1], (unsigned)w[4], w[9]);
}

static int launch_ex(const struct fake_call *call)
{
    const struct {
        unsigned grid[3], block[3], shared_bytes;
        word stream;
        const unsigned *attributes;
        unsigned attribute_count;
    } *config = (const void *)call->w[0];
    if (!config)
        return INVALID_VALUE;
    struct fake_stream *stream = stream_of(config->stream, call->per_thread);
    int64_t earlier_end_ns = stream ? stream->free_ns : 0;
    bool overlaps = stream && stream->overlap_from_ns && config->attribute_count &&
                    config->attributes[0] == DEPENDENT_ATTRIBUTE;
    if (overlaps)
        stream->free_ns = stream->overlap_from_ns;
    int result = launch_on(stream, call->w[1], config->grid[0], config->block[0], call->w[2]);
    if (overlaps)
        stream->free_ns = max_ns(stream->free_ns, earlier_end_ns);
    return result;
}

static int launch_graph(const struct fake_call *call)
{
    struct fake_stream *stream = stream_of(call->w[1], call->per_thread);
    spend(LAUNCH_CALL_NS);
    const struct fake_graph *graph = (struct fake_graph *)call->w[0];
    enqueue(stream, graph->duration_ns);
    int64_t end_ns = stream->free_ns - graph->duration_ns;
    for (const struct fake_work *node = graph->nodes; node && tracer && !stream->capture;
         node = node->next)
        tracer->work(node, stream, end_ns += node->duration_ns);
    return finish_launch(stream);
}

/* The function is not called; its argument is how long it takes. */
static int launch_host_function(const struct fake_call *call)
{
    spend(LAUNCH_CALL_NS);
    enqueue_work(stream_of(call->w[0], call->per_thread),
                 (struct fake_work){.duration_ns = (int64_t)call->w[2]});
    return 0;
}

/* The value waited for is how long it takes to come. */
static int wait_for_value(const struct fake_call *call)
{
    enqueue(stream_of(call->w[0], call->per_thread), (uint32_t)call->w[2]);
    return 0;
}

const struct model launch_models[] = {
    {"cuStreamWaitValue32", wait_for_value},
    {"cuLaunchKernel", launch},
    {"cuLaunchCooperativeKernel", launch},
    {"cuLaunchKernelEx", launch_ex},
    {"cuGraphLaunch", launch_graph},
    {"cuLaunchHostFunc", launch_host_function},
    {"cuModuleLoadData", load_module},
    {"cuModuleUnload", unload_module},
    {"cuModuleGetFunction", get_function},
    {"cuLibraryGetKernel", get_kernel},
    {"cuKernelGetFunction", function_of_kernel},
    {0},
};
