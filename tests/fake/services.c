/* The fake driver's functions that the preload calls but does not hook. */
#include "tests/fake/device.h"

#include <stdio.h>

/* Their prototypes are in cuda.h, whose macros would rename some. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static _Thread_local struct fake_context *pushed[8];
static _Thread_local int pushed_count;

int capture_question_error;
int kernel_registers, kernel_shared_bytes, kernel_questions;

int cuDriverGetVersion(int *version)
{
    *version = 13000;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "Fake GPU %d", device);
    return 0;
}

/* Each device is of another model. */
int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    enum {
        MULTIPROCESSORS = 16,
        THREADS = 39,
        MAJOR = 75,
        MINOR = 76,
        SHARED = 81,
        REGISTERS = 82,
        BLOCKS = 106,
        RESERVED_SHARED = 111
    };
    const int values[] = {[MULTIPROCESSORS] = 10 + device,
                          [THREADS] = 2048,
                          [MAJOR] = 8,
                          [MINOR] = 6 * device,
                          [SHARED] = 102400,
                          [REGISTERS] = 65536,
                          [BLOCKS] = 16,
                          [RESERVED_SHARED] = 1024};
    require(attribute <= RESERVED_SHARED, "an attribute that the fake lacks");
    *value = values[attribute];
    return 0;
}

int cuFuncGetAttribute(int *value, int attribute, struct fake_function *function)
{
    enum {
        SHARED_BYTES = 1
    };
    if (function->is_kernel_handle)
        return INVALID_HANDLE;
    __atomic_fetch_add(&kernel_questions, 1, __ATOMIC_RELAXED);
    *value = attribute == SHARED_BYTES ? kernel_shared_bytes : kernel_registers;
    return 0;
}

int cuCtxGetCurrent(struct fake_context **context)
{
    if (before_each_call)
        before_each_call(__func__);
    *context = current_context;
    return 0;
}

int cuCtxFromGreenCtx(struct fake_context **context, struct fake_context *green)
{
    *context = green;
    return 0;
}

int cuCtxSetCurrent(struct fake_context *context)
{
    current_context = context;
    return 0;
}

int cuCtxPushCurrent_v2(struct fake_context *context)
{
    pushed[pushed_count++] = current_context;
    return cuCtxSetCurrent(context);
}

int cuCtxPopCurrent_v2(struct fake_context **context)
{
    *context = current_context;
    return cuCtxSetCurrent(pushed[--pushed_count]);
}

int cuCtxGetDevice(int *device)
{
    device_lock();
    bool alive = current_context && current_context->alive;
    if (alive)
        *device = current_context->device;
    device_unlock();
    return alive ? 0 : INVALID_CONTEXT;
}

int cuThreadExchangeStreamCaptureMode(int *mode)
{
    int previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return 0;
}

int cuStreamCreate(word stream, word flags)
{
    static const struct model *model;
    return model_call("cuStreamCreate", &model, &(struct fake_call){.w = (word[]){stream, flags}});
}

int cuEventCreate(word event)
{
    static const struct model *model;
    return model_call("cuEventCreate", &model, &(struct fake_call){.w = &event});
}

int cuStreamGetCtx(struct fake_stream *stream, struct fake_context **context)
{
    require(!stream->capture, "a capturing stream was asked for its context");
    *context = stream->context;
    return 0;
}

int cuStreamGetFlags(struct fake_stream *stream, unsigned *flags)
{
    *flags = stream->non_blocking;
    return 0;
}

int cuStreamIsCapturing(word handle, int *status)
{
    device_lock();
    struct fake_stream *stream = stream_of(handle, false);
    *status = stream && stream->capture;
    device_unlock();
    return stream ? capture_question_error : INVALID_CONTEXT;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, int **values, word address)
{
    enum {
        MEMORY_TYPE = 2,
        DEVICE_ORDINAL = 9
    };
    int device = 0;
    device_lock();
    int type = (int)memory_type_of(address, &device);
    device_unlock();
    for (unsigned i = 0; i < count; i++)
        *values[i] = attributes[i] == MEMORY_TYPE      ? type
                     : attributes[i] == DEVICE_ORDINAL ? device
                                                       : 0;
    return 0;
}

/* Every array holds pairs of floats. */
int cuArray3DGetDescriptor_v2(unsigned descriptor[10])
{
    enum {
        FORMAT = 6,
        CHANNELS = 7,
        FLOAT = 0x20
    };
    descriptor[FORMAT] = FLOAT;
    descriptor[CHANNELS] = 2;
    return 0;
}

int cuGraphGetNodes(const struct fake_graph *graph, struct fake_work **nodes, size_t *count)
{
    *count = 0;
    device_lock();
    for (struct fake_work *node = graph->nodes; node; node = node->next, ++*count) {
        if (nodes)
            nodes[*count] = node;
    }
    device_unlock();
    return 0;
}

int cuGraphNodeGetType(const struct fake_work *node, int *type)
{
    enum {
        KERNEL = 0,
        HOST = 3
    };
    device_lock();
    *type = node->record_kind ? KERNEL : HOST;
    device_unlock();
    return 0;
}

int cuGraphChildGraphNodeGetGraph(void)
{
    return INVALID_VALUE;
}

static int get_name(const char **name, struct fake_function *function, bool is_kernel_handle)
{
    *name = function->name;
    return function->is_kernel_handle == is_kernel_handle ? 0 : INVALID_HANDLE;
}

#ifndef OLD_DRIVER
int cuFuncGetName(const char **name, struct fake_function *function)
{
    return get_name(name, function, false);
}
#endif

int cuKernelGetName(const char **name, struct fake_function *kernel)
{
    return get_name(name, kernel, true);
}
