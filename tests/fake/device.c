#include "tests/fake/device.h"

#include "tests/fake/virtual_clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEGACY_HANDLE 1
#define PER_THREAD_HANDLE 2
#define RELAXED_MODE 2
#define FAULTING_KERNEL (-1)
/* Device addresses are made up: this bit, then the device, then an offset. */
#define DEVICE_BIT (UINT64_C(1) << 60)
#define DEVICE_SHIFT 56

_Thread_local struct fake_context *current_context;
_Thread_local int capture_mode;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fake_context primary[DEVICE_COUNT];
static struct fake_graph *global_capture;
static bool initialized;
static struct {
    word start, end;
} pinned[64];
static unsigned pinned_count;

void device_lock(void)
{
    pthread_mutex_lock(&lock);
}

void device_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void require(bool condition, const char *harm)
{
    if (!condition) {
        fprintf(stderr, "fake driver: %s\n", harm);
        abort();
    }
}

static void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    require(memory, "out of memory");
    return memory;
}

/* Work that never ends is waited for in real time, so that a test can watch the hang. */
static void wait_until(int64_t time_ns)
{
    device_unlock();
    while (time_ns - now_ns() > 1000 * SECOND)
        sleep_ns(MS);
    if (virtual_clock_advance_to)
        virtual_clock_advance_to(time_ns);
    while (now_ns() < time_ns)
        continue;
    device_lock();
}

static void spend(int64_t ns)
{
    wait_until(now_ns() + ns);
}

static struct fake_stream *add_stream(struct fake_context *context, bool non_blocking)
{
    struct fake_stream *stream = allocate(sizeof *stream);
    stream->context = context;
    stream->non_blocking = non_blocking;
    stream->next = context->streams;
    return context->streams = stream;
}

struct fake_stream *stream_of(word handle, bool per_thread)
{
    static _Thread_local struct fake_stream *own;
    if (handle > PER_THREAD_HANDLE)
        return (struct fake_stream *)handle;
    if (!current_context || !current_context->alive)
        return NULL;
    if (handle == LEGACY_HANDLE || (!handle && !per_thread))
        return &current_context->legacy;
    if (!own || own->context != current_context)
        own = add_stream(current_context, false);
    return own;
}

static int64_t latest_free_ns(const struct fake_context *context, bool blocking_only)
{
    int64_t time_ns = context->legacy.free_ns;
    for (struct fake_stream *stream = context->streams; stream; stream = stream->next) {
        if (!blocking_only || !stream->non_blocking)
            time_ns = max_ns(time_ns, stream->free_ns);
    }
    return time_ns;
}

static int64_t ready_ns(const struct fake_stream *stream)
{
    if (stream == &stream->context->legacy)
        return latest_free_ns(stream->context, true);
    return max_ns(stream->free_ns, stream->non_blocking ? 0 : stream->context->legacy.free_ns);
}

static void enqueue(struct fake_stream *stream, int64_t duration_ns)
{
    if (stream->capture) {
        stream->capture->duration_ns += duration_ns;
        return;
    }
    wait_until(stream->queue_ns[stream->queued % QUEUE_ENTRIES]);
    stream->free_ns = max_ns(ready_ns(stream), now_ns() + SUBMIT_NS) + duration_ns;
    stream->queue_ns[stream->queued++ % QUEUE_ENTRIES] = stream->free_ns;
}

static int status_of(const struct fake_context *context)
{
    return context->fault_ns && context->fault_ns <= now_ns() ? ILLEGAL_ADDRESS : 0;
}

static int wait_for(const struct fake_context *context, int64_t time_ns)
{
    wait_until(time_ns > now_ns() ? time_ns + WAKE_NS : now_ns() + SMALL_CALL_NS);
    return status_of(context);
}

/* A wait or query from any thread that is not in relaxed mode ruins a capture. */
static bool ruins_capture(void)
{
    bool ruins = global_capture && capture_mode != RELAXED_MODE;
    if (ruins)
        global_capture->invalid = true;
    return ruins;
}

static int init(const struct fake_call *call)
{
    (void)call;
    initialized = true;
    return 0;
}

static void start_context(struct fake_context *context, int device)
{
    if (context->alive)
        return;
    spend(CONTEXT_CALL_NS);
    context->device = device;
    context->alive = true;
    context->legacy.context = context;
}

static void end_context(struct fake_context *context)
{
    wait_for(context, latest_free_ns(context, false));
    context->alive = false;
    context->fault_ns = 0;
    context->generation++;
}

static int retain(const struct fake_call *call)
{
    if (!initialized)
        return NOT_INITIALIZED;
    struct fake_context *context = &primary[(int)call->w[1]];
    start_context(context, (int)call->w[1]);
    context->retains++;
    *(struct fake_context **)call->w[0] = context;
    return 0;
}

static int reset(const struct fake_call *call)
{
    end_context(&primary[(int)call->w[0]]);
    return 0;
}

static int release(const struct fake_call *call)
{
    return --primary[(int)call->w[0]].retains ? 0 : reset(call);
}

static int create_context(const struct fake_call *call)
{
    current_context = *(struct fake_context **)call->w[0] = allocate(sizeof *current_context);
    start_context(current_context, 0);
    return 0;
}

static int destroy_context(const struct fake_call *call)
{
    end_context((struct fake_context *)call->w[0]);
    current_context = NULL;
    return 0;
}

static int create_stream(const struct fake_call *call)
{
    *(struct fake_stream **)call->w[0] = add_stream(current_context, call->w[1] & 1);
    return 0;
}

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
static int launch_on(struct fake_stream *stream, word function, bool has_shape, word parameters)
{
    if (!stream || !function || !has_shape)
        return !stream ? INVALID_CONTEXT : !function ? INVALID_HANDLE : INVALID_VALUE;
    load((struct fake_function *)function);
    spend(LAUNCH_CALL_NS);
    int64_t duration_ns = **(int64_t **)parameters;
    enqueue(stream, KERNEL_SETUP_NS + max_ns(duration_ns, 0));
    if (duration_ns == FAULTING_KERNEL)
        stream->context->fault_ns = stream->free_ns;
    return finish_launch(stream);
}

static int launch(const struct fake_call *call)
{
    const word *w = call->w;
    return launch_on(stream_of(w[8], call->per_thread), w[0], (unsigned)w[1] && (unsigned)w[4],
                     w[9]);
}

static int launch_ex(const struct fake_call *call)
{
    const struct {
        unsigned grid[3], block[3], shared_bytes;
        word stream;
    } *config = (const void *)call->w[0];
    if (!config)
        return INVALID_VALUE;
    return launch_on(stream_of(config->stream, call->per_thread), call->w[1], config->grid[0],
                     call->w[2]);
}

static int launch_graph(const struct fake_call *call)
{
    struct fake_stream *stream = stream_of(call->w[1], call->per_thread);
    spend(LAUNCH_CALL_NS);
    enqueue(stream, ((struct fake_graph *)call->w[0])->duration_ns);
    return finish_launch(stream);
}

/* The function is not called; its argument is how long it takes. */
static int launch_host_function(const struct fake_call *call)
{
    spend(LAUNCH_CALL_NS);
    enqueue(stream_of(call->w[0], call->per_thread), (int64_t)call->w[2]);
    return 0;
}

enum memory_type memory_type_of(word address, int *device)
{
    *device = address & DEVICE_BIT ? (int)((address ^ DEVICE_BIT) >> DEVICE_SHIFT) : -2;
    for (unsigned i = 0; i < pinned_count; i++) {
        if (address >= pinned[i].start && address < pinned[i].end)
            return PINNED;
    }
    return address & DEVICE_BIT ? ON_DEVICE : PAGEABLE;
}

static int allocate_device(const struct fake_call *call)
{
    spend(50 * US);
    *(word *)call->w[0] = DEVICE_BIT | (word)current_context->device << DEVICE_SHIFT;
    return 0;
}

static int allocate_pinned(const struct fake_call *call)
{
    word start = *(word *)call->w[0] = (word)allocate(call->w[1]);
    pinned[pinned_count].start = start;
    pinned[pinned_count++].end = start + call->w[1];
    return 0;
}

static int copy_on(word handle, const struct fake_call *call, bool synchronous)
{
    struct fake_stream *stream = stream_of(handle, call->per_thread);
    int device = 0;
    enum memory_type to = memory_type_of(call->w[0], &device);
    enum memory_type from = memory_type_of(call->w[1], &device);
    spend(SMALL_CALL_NS);
    enqueue(stream, (int64_t)(call->w[2] / BYTES_PER_NS));
    bool waits = to == PAGEABLE || (synchronous && (to == PINNED || from != ON_DEVICE));
    return waits && !stream->capture ? wait_for(stream->context, stream->free_ns) : 0;
}

static int copy(const struct fake_call *call)
{
    return copy_on(0, call, true);
}

static int copy_async(const struct fake_call *call)
{
    return copy_on(call->w[3], call, false);
}

static int fill_async(const struct fake_call *call)
{
    spend(LAUNCH_CALL_NS);
    enqueue(stream_of(call->w[3], call->per_thread),
            KERNEL_SETUP_NS + (int64_t)(call->w[2] / BYTES_PER_NS));
    return 0;
}

static int synchronize_context(const struct fake_call *call)
{
    (void)call;
    if (!current_context)
        return INVALID_CONTEXT;
    return ruins_capture() ? CAPTURE_UNSUPPORTED
                           : wait_for(current_context, latest_free_ns(current_context, false));
}

static int synchronize_stream(const struct fake_call *call)
{
    struct fake_stream *stream = stream_of(call->w[0], call->per_thread);
    bool is_legacy = stream == &stream->context->legacy;
    return wait_for(stream->context, is_legacy ? ready_ns(stream) : stream->free_ns);
}

static struct fake_event *event_of(word handle)
{
    struct fake_event *event = (struct fake_event *)handle;
    require(event->generation == event->context->generation, "an event outlived its context");
    return event;
}

static int create_event(const struct fake_call *call)
{
    struct fake_event *event = allocate(sizeof *event);
    event->context = current_context;
    event->generation = current_context->generation;
    *(struct fake_event **)call->w[0] = event;
    return 0;
}

static int record_event(const struct fake_call *call)
{
    struct fake_event *event = event_of(call->w[0]);
    struct fake_stream *stream = stream_of(call->w[1], call->per_thread);
    require(event->context == stream->context, "an event went on another context's stream");
    if (status_of(stream->context))
        return ILLEGAL_ADDRESS;
    spend(RECORD_CALL_NS);
    enqueue(stream, EVENT_NS);
    event->time_ns = stream->free_ns;
    event->capture = stream->capture;
    return 0;
}

static int wait_event(const struct fake_call *call)
{
    struct fake_stream *stream = stream_of(call->w[0], call->per_thread);
    struct fake_event *event = event_of(call->w[1]);
    spend(SMALL_CALL_NS);
    if (event->capture)
        stream->capture = event->capture;
    else
        stream->free_ns = max_ns(stream->free_ns, event->time_ns);
    return 0;
}

static int synchronize_event(const struct fake_call *call)
{
    return wait_for(event_of(call->w[0])->context, event_of(call->w[0])->time_ns);
}

static int query(const struct fake_context *context, int64_t time_ns)
{
    spend(SMALL_CALL_NS);
    if (ruins_capture())
        return CAPTURE_UNSUPPORTED;
    return status_of(context) ? ILLEGAL_ADDRESS : time_ns <= now_ns() ? 0 : NOT_READY;
}

static int query_event(const struct fake_call *call)
{
    return query(event_of(call->w[0])->context, event_of(call->w[0])->time_ns);
}

static int query_stream(const struct fake_call *call)
{
    struct fake_stream *stream = stream_of(call->w[0], call->per_thread);
    return query(stream->context, stream->free_ns);
}

/* Like the real one, it does not report a fault: events after one are just never ready. */
static int elapsed(const struct fake_call *call)
{
    const struct fake_event *from = event_of(call->w[1]);
    const struct fake_event *to = event_of(call->w[2]);
    require(from->time_ns && to->time_ns, "an event was read before it was recorded");
    int64_t later_ns = max_ns(from->time_ns, to->time_ns);
    if (later_ns > now_ns() || (to->context->fault_ns && later_ns > to->context->fault_ns))
        return NOT_READY;
    *(float *)call->w[0] = (float)((double)(to->time_ns - from->time_ns) / MS);
    return 0;
}

static int begin_capture(const struct fake_call *call)
{
    stream_of(call->w[0], call->per_thread)->capture = global_capture =
        allocate(sizeof *global_capture);
    return 0;
}

static int end_capture(const struct fake_call *call)
{
    struct fake_graph *graph = *(struct fake_graph **)call->w[1] = global_capture;
    for (struct fake_stream *stream = current_context->streams; stream; stream = stream->next)
        stream->capture = NULL;
    global_capture = NULL;
    return graph->invalid ? CAPTURE_INVALIDATED : 0;
}

static int instantiate(const struct fake_call *call)
{
    *(word *)call->w[0] = call->w[1];
    return 0;
}

int model_call(const char *function, const struct fake_call *call)
{
    /* clang-format off */
    static const struct {
        const char *function;
        int (*model)(const struct fake_call *call);
    } models[] = {
        {"cuLaunchKernel", launch}, {"cuEventRecord", record_event}, {"cuEventElapsedTime", elapsed},
        {"cuLaunchCooperativeKernel", launch}, {"cuLaunchKernelEx", launch_ex},
        {"cuGraphLaunch", launch_graph}, {"cuLaunchHostFunc", launch_host_function},
        {"cuInit", init}, {"cuDevicePrimaryCtxRetain", retain}, {"cuDevicePrimaryCtxReset", reset},
        {"cuDevicePrimaryCtxRelease", release}, {"cuCtxCreate", create_context},
        {"cuCtxDestroy", destroy_context}, {"cuStreamCreate", create_stream},
        {"cuModuleLoadData", load_module}, {"cuModuleUnload", unload_module},
        {"cuModuleGetFunction", get_function}, {"cuLibraryGetKernel", get_kernel},
        {"cuKernelGetFunction", function_of_kernel}, {"cuMemAlloc", allocate_device},
        {"cuMemAllocHost", allocate_pinned}, {"cuMemFree", synchronize_context},
        {"cuMemcpy", copy}, {"cuMemcpyHtoD", copy}, {"cuMemcpyDtoH", copy},
        {"cuMemcpyAsync", copy_async}, {"cuMemcpyHtoDAsync", copy_async},
        {"cuMemcpyDtoHAsync", copy_async}, {"cuMemsetD8Async", fill_async},
        {"cuCtxSynchronize", synchronize_context}, {"cuStreamSynchronize", synchronize_stream},
        {"cuEventCreate", create_event}, {"cuStreamWaitEvent", wait_event},
        {"cuEventSynchronize", synchronize_event}, {"cuEventQuery", query_event},
        {"cuStreamQuery", query_stream}, {"cuStreamBeginCapture", begin_capture},
        {"cuStreamEndCapture", end_capture}, {"cuGraphInstantiateWithFlags", instantiate},
    };
    /* clang-format on */
    for (size_t i = 0; i < sizeof models / sizeof *models; i++) {
        if (strcmp(models[i].function, function) == 0) {
            device_lock();
            int result = models[i].model(call);
            device_unlock();
            return result;
        }
    }
    return 0;
}
