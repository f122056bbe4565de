#include "preload/hooks/arguments.h"

#include "preload/base/settings.h"
#include "preload/gpu/kernels.h"
#include "preload/gpu/program_handles.h"
#include "preload/hooks/transfer.h"

struct reading {
    const struct hook *hook;
    struct call_request *request;
    struct call_handles handles;
    bool has_stream;
    int grid_axes, block_axes;
    struct location ends[2];
    int end_count;
};

static void scale_bytes(struct call_request *request, uint64_t factor)
{
    request->bytes = request->bytes == NO_BYTES ? factor : request->bytes * factor;
}

static void set_shape(uint32_t shape[3], unsigned x, unsigned y, unsigned z)
{
    shape[0] = x;
    shape[1] = y;
    shape[2] = z;
}

static void read_launch_config(struct reading *reading, const CUlaunchConfig *config)
{
    struct call_request *request = reading->request;
    set_shape(request->grid, config->gridDimX, config->gridDimY, config->gridDimZ);
    set_shape(request->block, config->blockDimX, config->blockDimY, config->blockDimZ);
    request->dynamic_shared = config->sharedMemBytes;
    reading->handles.stream = config->hStream;
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            config->attrs[i].value.programmaticStreamSerializationAllowed)
            request->traits |= OVERLAPS_PREVIOUS;
    }
}

static void read_launch_list(struct reading *reading, const CUDA_LAUNCH_PARAMS *first)
{
    set_shape(reading->request->grid, first->gridDimX, first->gridDimY, first->gridDimZ);
    set_shape(reading->request->block, first->blockDimX, first->blockDimY, first->blockDimZ);
    reading->request->dynamic_shared = first->sharedMemBytes;
    reading->handles.kernel = kernel_handle_for(first->function);
}

static uint32_t number_of(const struct program_event *event)
{
    return event ? event->number : 0;
}

/* A NULL stays the driver's to reject, so none is followed here. */
static void read_pointer(struct reading *reading, enum role role, const word *argument)
{
    struct call_request *request = reading->request;
    void *pointer = (void *)*argument;
    if (!pointer || reading->hook->variant == VARIANT_32_BIT)
        return;
    switch (role) {
    case CONTEXT:
        request->context = context_for(pointer);
        break;
    case GREEN_CONTEXT:
        request->context = context_for_green((void *)*argument);
        break;
    case EVENT:
        request->event = program_event_for(pointer);
        request->event_number = number_of(request->event);
        break;
    case SINCE_EVENT:
        request->since_number = number_of(program_event_for(pointer));
        break;
    case GRAPH:
        reading->handles.graph = program_graph_for(pointer);
        break;
    case FUNCTION:
        reading->handles.kernel = kernel_handle_for(pointer);
        break;
    case LAUNCH_CONFIG:
        read_launch_config(reading, pointer);
        break;
    case LAUNCH_LIST:
        read_launch_list(reading, pointer);
        break;
    case ARRAY_2D:
    case ARRAY_3D:
        request->bytes = array_bytes(role, pointer);
        break;
    default:
        transfer_describe_whole(request, role, argument,
                                reading->hook->class->flags & IS_SYNCHRONOUS);
    }
}

static void read_argument(struct reading *reading, enum role role, const word *argument)
{
    struct call_request *request = reading->request;
    word size = reading->hook->variant == VARIANT_32_BIT ? (uint32_t)*argument : *argument;
    switch (role) {
    case IGNORED:
        break;
    case STREAM:
        reading->has_stream = true;
        reading->handles.stream = (CUstream)*argument;
        break;
    case GRID:
        request->grid[2] = 1; /* the oldest launches have only two axes */
        request->grid[reading->grid_axes++] = (uint32_t)*argument;
        break;
    case BLOCK:
        request->block[reading->block_axes++] = (uint32_t)*argument;
        break;
    case SHARED_BYTES:
        request->dynamic_shared = (uint32_t)*argument;
        break;
    case TO_DEVICE:
        request->traits |= (CUdevice)*argument == CU_DEVICE_CPU ? PREFETCHES_TO_HOST : 0;
        break;
    case TO_LOCATION: /* its type comes first, and all the others are places on the host */
        request->traits |=
            (uint32_t)*argument > CU_MEM_LOCATION_TYPE_DEVICE ? PREFETCHES_TO_HOST : 0;
        break;
    case COUNT:
        request->parts = (uint32_t)*argument;
        break;
    case SIZE:
        scale_bytes(request, size);
        break;
    case VALUE_16:
        scale_bytes(request, sizeof(uint16_t));
        break;
    case VALUE_32:
        scale_bytes(request, sizeof(uint32_t));
        break;
    case HOST:
    case DEVICE:
    case ARRAY:
    case POINTER:
        reading->ends[reading->end_count++] = locate(role, *argument);
        break;
    default:
        read_pointer(reading, role, argument);
    }
}

/* When the work can start and end, relative to the call, decides which events can time it. */
static void set_timing_traits(struct call_request *request, bool may_fill_in_call,
                              bool stays_on_device)
{
    if (settings.launch_blocking) {
        request->traits |= MAY_WAIT;
        if (request->kind == KIND_KERNEL || request->kind == KIND_GRAPH) {
            request->traits |= ENDS_BEFORE_RETURN;
            request->tags |= TAG_BLOCKING;
        }
    } else if (may_fill_in_call) {
        request->traits |= MAY_WAIT;
    } else if (request->kind == KIND_KERNEL || request->kind == KIND_MEMSET || stays_on_device) {
        request->traits |= STARTS_AFTER_RETURN;
    }
}

static CUstream stream_meant(const struct hook *hook, CUstream handle)
{
    if (handle)
        return handle;
    return hook->variant == VARIANT_PER_THREAD ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

__attribute__((noinline)) static struct call_handles
read_by_role(const struct hook *hook, const word *arguments, struct call_request *request)
{
    struct reading reading = {
        .hook = hook, .request = request, .has_stream = request->effect != EFFECT_NONE};
    request->context = reading.has_stream ? NULL : current_context();
    for (int i = 0; hook->roles[i] != END_OF_ROLES; i++)
        read_argument(&reading, hook->roles[i], &arguments[i]);

    bool synchronous = hook->class->flags & IS_SYNCHRONOUS;
    if (reading.end_count == 2)
        transfer_describe(request, reading.ends[0], reading.ends[1], synchronous);
    const struct location *ends = reading.ends;
    bool stays_on_device = reading.end_count == 2 && !synchronous &&
                           ends[0].place == PLACE_DEVICE && ends[1].place == PLACE_DEVICE &&
                           ends[0].device == ends[1].device;
    /* Filling host or managed memory can finish in the call. */
    if (request->effect == EFFECT_WORK)
        set_timing_traits(request,
                          request->kind == KIND_MEMSET && synchronous &&
                              reading.ends[0].place != PLACE_DEVICE,
                          stays_on_device);
    if (reading.has_stream)
        reading.handles.stream = stream_meant(hook, reading.handles.stream);
    if (reading.handles.graph) {
        request->graph_number = reading.handles.graph->number;
        request->traits |= reading.handles.graph->holds_other_work ? HOLDS_OTHER_WORK : 0;
    }
    return reading.handles;
}

/* Nearly every call has these roles, and going through them one by one would double its cost. */
static bool is_plain_launch(const struct hook *hook)
{
    static const uint8_t roles[] = {FUNCTION, GRID,  GRID,         GRID,  BLOCK,
                                    BLOCK,    BLOCK, SHARED_BYTES, STREAM};
    return memcmp(hook->roles, roles, sizeof roles) == 0;
}

static struct call_handles read_plain_launch(const struct hook *hook, const word *arguments,
                                             struct call_request *request)
{
    for (int axis = 0; axis < 3; axis++) {
        request->grid[axis] = (uint32_t)arguments[1 + axis];
        request->block[axis] = (uint32_t)arguments[4 + axis];
    }
    request->dynamic_shared = (uint32_t)arguments[7];
    set_timing_traits(request, false, false);
    return (struct call_handles){.stream = stream_meant(hook, (CUstream)arguments[8]),
                                 .kernel = kernel_handle_for((void *)arguments[0])};
}

struct call_handles read_arguments(const struct hook *hook, const word *arguments,
                                   struct call_request *request)
{
    request->api = hook->function;
    request->kind = (uint8_t)hook->class->kind;
    request->effect = (uint8_t)hook->class->effect;
    request->traits = (uint16_t)hook->class->traits;
    struct call_handles handles = is_plain_launch(hook)
                                      ? read_plain_launch(hook, arguments, request)
                                      : read_by_role(hook, arguments, request);
    if (handles.kernel)
        request->kernel = handles.kernel->kernel;
    return handles;
}
