/* The driver functions that the preload calls for itself. It links no CUDA library, and never
 * calls the runtime, which would disturb the program's last error. */
#ifndef SYNCPROF_DRIVER_H
#define SYNCPROF_DRIVER_H

#include <cuda.h>
#include <stdbool.h>

/* X(member, exported name, parameters) */
/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(get_version, "cuDriverGetVersion", (int *)) \
    X(device_get_name, "cuDeviceGetName", (char *, int, CUdevice)) \
    X(context_get_current, "cuCtxGetCurrent", (CUcontext *)) \
    X(context_get_device, "cuCtxGetDevice", (CUdevice *)) \
    X(context_push, "cuCtxPushCurrent_v2", (CUcontext)) \
    X(context_pop, "cuCtxPopCurrent_v2", (CUcontext *)) \
    X(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode", (CUstreamCaptureMode *)) \
    X(stream_create, "cuStreamCreate", (CUstream *, unsigned)) \
    X(stream_get_context, "cuStreamGetCtx", (CUstream, CUcontext *)) \
    X(stream_get_flags, "cuStreamGetFlags", (CUstream, unsigned *)) \
    X(stream_is_capturing, "cuStreamIsCapturing", (CUstream, CUstreamCaptureStatus *)) \
    X(event_create, "cuEventCreate", (CUevent *, unsigned)) \
    X(event_record, "cuEventRecord", (CUevent, CUstream)) \
    X(event_query, "cuEventQuery", (CUevent)) \
    X(event_elapsed, "cuEventElapsedTime", (float *, CUevent, CUevent)) \
    X(pointer_get_attributes, "cuPointerGetAttributes", \
      (unsigned, CUpointer_attribute *, void **, CUdeviceptr)) \
    X(array_get_descriptor, "cuArray3DGetDescriptor_v2", (CUDA_ARRAY3D_DESCRIPTOR *, CUarray)) \
    X(module_load, "cuModuleLoadData", (CUmodule *, const void *)) \
    X(module_get_function, "cuModuleGetFunction", (CUfunction *, CUmodule, const char *)) \
    X(launch, "cuLaunchKernel", (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, \
                                 unsigned, unsigned, CUstream, void **, void **))

/* NULL where the driver is too old. */
#define OPTIONAL_DRIVER_FUNCTIONS(X) \
    X(event_elapsed_v2, "cuEventElapsedTime_v2", (float *, CUevent, CUevent)) \
    X(function_get_name, "cuFuncGetName", (const char **, void *)) \
    X(kernel_get_name, "cuKernelGetName", (const char **, void *)) \
    X(kernel_get_function, "cuKernelGetFunction", (void **, void *)) \
    X(device_get_attribute, "cuDeviceGetAttribute", (int *, CUdevice_attribute, CUdevice)) \
    X(function_get_attribute, "cuFuncGetAttribute", (int *, CUfunction_attribute, void *)) \
    X(function_load, "cuFuncLoad", (void *)) \
    X(graph_get_nodes, "cuGraphGetNodes", (CUgraph, CUgraphNode *, size_t *)) \
    X(node_get_type, "cuGraphNodeGetType", (CUgraphNode, CUgraphNodeType *)) \
    X(node_get_graph, "cuGraphChildGraphNodeGetGraph", (CUgraphNode, CUgraph *)) \
    X(context_from_green, "cuCtxFromGreenCtx", (CUcontext *, void *))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define DRIVER_MEMBER(member, symbol, parameters) CUresult (*member) parameters;
struct driver {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
    OPTIONAL_DRIVER_FUNCTIONS(DRIVER_MEMBER)
    int version;
};
/* clang-format on */

extern struct driver driver;

/* Fills `driver` once the program has loaded the driver's library. Any thread. */
bool driver_is_usable(void);

/* Between these, `context` is current and no call can break a capture on another thread. */
struct driver_visit {
    CUstreamCaptureMode capture_mode;
};
bool driver_enter(CUcontext context, struct driver_visit *visit);
void driver_leave(struct driver_visit *visit);

#endif
