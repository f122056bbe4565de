#include "tests/stress/caller.h"

#include "preload/base/clock.h"
#include "tests/stress/nvtx_user.h"

#include <err.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define DEVICES 2
/* Each device's primary context, and one that the program makes. */
#define SHARED_PLACES (2 * DEVICES)
#define KERNELS 24
#define MOST_BYTES 4096
#define DEEPEST_RANGE 4

/* Its parameters differ between CUDA 12 and 13, but both drivers have this form. */
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);

static struct place shared_places[SHARED_PLACES];
static CUfunction kernels[KERNELS];
/* The fake driver moves no bytes, so all threads can name the same memory. */
static CUdeviceptr on_device;
static void *pinned;
static char pageable[MOST_BYTES];

static void check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
        errx(1, "%s gave error %d", call, (int)result);
}

static void note(struct caller *caller, enum api api, uint64_t size, bool is_work)
{
    caller->note(caller, &(struct call_facts){api, size, is_work && caller->is_capturing,
                                              is_work && caller->place->device == 1});
}

/* A call that gets no row, one that does, and one that also puts work on the GPU. */
#define UNTRACED(call) check(call, #call)
#define CALL(api, size, ...) (note(caller, API_##api, size, false), check(api(__VA_ARGS__), #api))
#define WORK(api, size, ...) (note(caller, API_##api, size, true), check(api(__VA_ARGS__), #api))

void caller_seed(struct caller *caller, uint64_t seed)
{
    seed *= UINT64_C(0x9e3779b97f4a7c15); /* so that neighbouring seeds start far apart */
    for (int i = 0; i < 3; i++)
        caller->random[i] = (unsigned short)(seed >> 16 * (i + 1));
}

uint32_t caller_random_below(struct caller *caller, uint32_t limit)
{
    return (uint32_t)(erand48(caller->random) * limit);
}

#define BELOW(limit) caller_random_below(caller, limit)

static CUstream any_stream(struct caller *caller)
{
    const CUstream others[] = {CU_STREAM_LEGACY, CU_STREAM_PER_THREAD, caller->place->stream};
    if (caller->is_capturing)
        return caller->streams[0];
    return BELOW(4) ? caller->streams[BELOW(OWN_STREAMS)] : others[BELOW(3)];
}

static CUevent any_event(struct caller *caller)
{
    return BELOW(4) ? caller->events[BELOW(OWN_EVENTS)] : caller->place->event;
}

static void launch(struct caller *caller)
{
    int64_t duration_ns = BELOW(64) ? BELOW(10 * US) : BELOW((uint32_t)caller->longest_kernel_ns);
    void *arguments[] = {&duration_ns};
    CUfunction kernel = kernels[BELOW(KERNELS)];
    unsigned width = 1 + BELOW(1000);
    CUstream stream = any_stream(caller);
    CUlaunchConfig config = {width, 1, 1, 32, 1, 1, .hStream = stream};
    if (BELOW(4))
        WORK(cuLaunchKernel, width, kernel, width, 1, 1, 32, 1, 1, 0, stream, arguments, NULL);
    else
        WORK(cuLaunchKernelEx, width, &config, kernel, arguments, NULL);
}

static void copy_or_fill(struct caller *caller)
{
    size_t bytes = 1 + BELOW(MOST_BYTES);
    CUstream stream = any_stream(caller);
    if (!BELOW(3))
        WORK(cuMemcpyHtoDAsync, bytes, on_device, pinned, bytes, stream);
    else if (BELOW(2))
        WORK(cuMemcpyDtoHAsync, bytes, pinned, on_device, bytes, stream);
    else
        WORK(cuMemsetD8Async, bytes, on_device, 0, bytes, stream);
}

static void copy_and_wait(struct caller *caller)
{
    size_t bytes = 1 + BELOW(MOST_BYTES);
    WORK(cuMemcpyDtoH, bytes, pageable, on_device, bytes);
}

static void host_function(void *unused)
{
    (void)unused;
}

static void call_host(struct caller *caller)
{
    WORK(cuLaunchHostFunc, 0, any_stream(caller), host_function, NULL);
}

static void record(struct caller *caller)
{
    CUevent event = any_event(caller);
    CALL(cuEventRecord, 0, event, any_stream(caller));
}

static void wait_on_stream(struct caller *caller)
{
    CUevent event = any_event(caller);
    CALL(cuStreamWaitEvent, 0, any_stream(caller), event, 0);
}

static void time_with_events(struct caller *caller)
{
    float elapsed_ms = 0;
    CALL(cuEventRecord, 0, caller->events[0], caller->streams[0]);
    CALL(cuEventRecord, 0, caller->events[1], caller->streams[0]);
    CALL(cuEventSynchronize, 0, caller->events[1]);
    CALL(cuEventElapsedTime, 0, &elapsed_ms, caller->events[0], caller->events[1]);
}

static void synchronize_stream(struct caller *caller)
{
    CALL(cuStreamSynchronize, 0, any_stream(caller));
}

static void poll_then_synchronize(struct caller *caller)
{
    for (uint32_t left = 1 + BELOW(3); left; left--) {
        note(caller, API_query, 0, false);
        check(BELOW(2) ? cuStreamQuery(any_stream(caller)) : cuEventQuery(any_event(caller)),
              "a query");
    }
    synchronize_stream(caller);
}

void caller_synchronize(struct caller *caller)
{
    note(caller, API_cuCtxSynchronize, 0, false);
    check(cuCtxSynchronize(), "cuCtxSynchronize");
}

static void wait_for_context(struct caller *caller)
{
    CUdeviceptr memory = 0;
    size_t bytes = 1 + BELOW(MOST_BYTES);
    if (caller->place->has_captures)
        return;
    CALL(cuMemAlloc, bytes, &memory, bytes);
    CALL(cuMemFree, 0, memory);
    caller_synchronize(caller);
}

static void allocate_on_stream(struct caller *caller)
{
    CUdeviceptr memory = 0;
    size_t bytes = 1 + BELOW(MOST_BYTES);
    CUstream stream = any_stream(caller);
    CALL(cuMemAllocAsync, bytes, &memory, bytes, stream);
    CALL(cuMemFreeAsync, 0, memory, stream);
}

static void forget_graph(struct caller *caller)
{
    if (caller->graph)
        UNTRACED(cuGraphExecDestroy(caller->graph));
    caller->graph = NULL;
}

/* In global mode, which a careless query on any thread would ruin. */
static void capture(struct caller *caller)
{
    CUgraph graph = NULL;
    if (!caller->place->has_captures)
        return;
    forget_graph(caller);
    CALL(cuStreamBeginCapture, 0, caller->streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL);
    caller->is_capturing = true;
    for (uint32_t left = 1 + BELOW(12); left; left--)
        (BELOW(4) ? launch : copy_or_fill)(caller);
    caller->is_capturing = false;
    CALL(cuStreamEndCapture, 0, caller->streams[0], &graph);
    CALL(cuGraphInstantiateWithFlags, 0, &caller->graph, graph, 0);
}

static void launch_graph(struct caller *caller)
{
    if (caller->graph)
        WORK(cuGraphLaunch, 0, caller->graph, any_stream(caller));
}

static const char *name_range(struct caller *caller, enum api api)
{
    static _Thread_local char text[16];
    unsigned number = BELOW(1000);
    snprintf(text, sizeof text, "%u", number);
    note(caller, api, number, false);
    return text;
}

static void push_or_pop(struct caller *caller)
{
    if ((int)BELOW(DEEPEST_RANGE) < caller->pushed_ranges) {
        nvtx_pop();
        caller->pushed_ranges--;
    } else {
        nvtx_push(name_range(caller, API_nvtxRangePush));
        caller->pushed_ranges++;
    }
}

static _Atomic uint64_t passed_range;

/* Whichever thread starts the next one ends it. */
static void pass_range_on(struct caller *caller)
{
    nvtx_end(atomic_exchange(&passed_range, nvtx_start(name_range(caller, API_nvtxRangeStart))));
}

void caller_pop_ranges(struct caller *caller)
{
    for (; caller->pushed_ranges; caller->pushed_ranges--)
        nvtx_pop();
    nvtx_end(atomic_exchange(&passed_range, 0));
}

static void read_clock(struct caller *caller)
{
    for (uint32_t left = 1 + BELOW(12); left; left--)
        now_ns();
}

static void move(struct caller *caller)
{
    const struct place *place = caller->place;
    caller_leave(caller);
    caller_enter(caller, place->is_shared ? NULL : place);
}

void caller_act(struct caller *caller)
{
    static const struct action {
        void (*take)(struct caller *caller);
        uint32_t per_mille;
        bool disturbs_captures; /* unless its thread is in relaxed mode */
    } actions[] = {
        {launch, 490, false},
        {copy_or_fill, 150, false},
        {push_or_pop, 80, false},
        {record, 60, false},
        {wait_on_stream, 40, false},
        {launch_graph, 40, false},
        {synchronize_stream, 30, true},
        {poll_then_synchronize, 20, true},
        {allocate_on_stream, 20, false},
        {read_clock, 14, false},
        {time_with_events, 10, true},
        {pass_range_on, 10, false},
        {copy_and_wait, 10, true},
        {call_host, 10, false},
        {capture, 8, false},
        {wait_for_context, 5, true},
        {move, 3, false},
    };
    const struct action *action = actions;
    for (uint32_t pick = BELOW(1000); pick >= action->per_mille; action++)
        pick -= action->per_mille;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (action->disturbs_captures)
        UNTRACED(cuThreadExchangeStreamCaptureMode(&mode));
    action->take(caller);
    if (action->disturbs_captures)
        UNTRACED(cuThreadExchangeStreamCaptureMode(&mode));
}

void caller_enter(struct caller *caller, const struct place *place)
{
    caller->place = place ? place : &shared_places[BELOW(SHARED_PLACES)];
    UNTRACED(cuCtxSetCurrent(caller->place->context));
    /* The first is captured on, so the legacy stream must not wait for it. */
    for (int i = 0; i < OWN_STREAMS; i++)
        UNTRACED(cuStreamCreate(&caller->streams[i], i ? BELOW(2) : CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < OWN_EVENTS; i++)
        UNTRACED(cuEventCreate(&caller->events[i], CU_EVENT_DEFAULT));
}

void caller_leave(struct caller *caller)
{
    forget_graph(caller);
    for (int i = 0; i < OWN_STREAMS; i++)
        UNTRACED(cuStreamDestroy(caller->streams[i]));
    for (int i = 0; i < OWN_EVENTS; i++)
        UNTRACED(cuEventDestroy(caller->events[i]));
}

static void furnish(struct place *place)
{
    UNTRACED(cuCtxSetCurrent(place->context));
    UNTRACED(cuStreamCreate(&place->stream, CU_STREAM_NON_BLOCKING));
    UNTRACED(cuEventCreate(&place->event, CU_EVENT_DEFAULT));
}

static void create_context(struct caller *caller, struct place *place)
{
    note(caller, API_cuCtxCreate, 0, false);
    check(cuCtxCreate_v2(&place->context, 0, place->device), "cuCtxCreate");
}

void caller_make_place(struct caller *caller, struct place *place)
{
    *place = (struct place){.device = (int)BELOW(DEVICES)};
    create_context(caller, place);
    furnish(place);
}

void caller_destroy_place(struct caller *caller, const struct place *place)
{
    UNTRACED(cuEventDestroy(place->event));
    CALL(cuCtxDestroy, 0, place->context);
}

void caller_start_cuda(struct caller *caller)
{
    nvtx_connect();
    CALL(cuInit, 0, 0);
}

void caller_make_shared_places(struct caller *caller)
{
    for (int i = 0; i < SHARED_PLACES; i++) {
        struct place *place = &shared_places[i];
        bool is_primary = i < DEVICES;
        *place =
            (struct place){.device = i % DEVICES, .is_shared = true, .has_captures = is_primary};
        if (is_primary)
            CALL(cuDevicePrimaryCtxRetain, 0, &place->context, place->device);
        else
            create_context(caller, place);
        furnish(place);
    }
    for (int i = 0; i < KERNELS; i++) {
        char name[24];
        CUmodule module = NULL;
        snprintf(name, sizeof name, "kernel_%d", i);
        CALL(cuModuleLoadData, 0, &module, "");
        CALL(cuModuleGetFunction, 0, &kernels[i], module, name);
    }
    CALL(cuMemAlloc, MOST_BYTES, &on_device, MOST_BYTES);
    CALL(cuMemAllocHost, MOST_BYTES, &pinned, MOST_BYTES);
}
