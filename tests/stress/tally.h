/* Sums of one thread's calls. The program and the trace's reader each keep them, and must agree. */
#ifndef STRESS_TALLY_H
#define STRESS_TALLY_H

#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
/* `query` is either kind, since a run of both is one row. */
#define STRESS_APIS(X) \
    X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuGraphLaunch) X(cuLaunchHostFunc) \
    X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoH) X(cuMemsetD8Async) \
    X(cuEventRecord) X(cuStreamWaitEvent) X(cuEventElapsedTime) \
    X(cuStreamSynchronize) X(cuEventSynchronize) X(cuCtxSynchronize) X(query) \
    X(cuMemAlloc) X(cuMemFree) X(cuMemAllocAsync) X(cuMemFreeAsync) X(cuMemAllocHost) \
    X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphInstantiateWithFlags) \
    X(nvtxRangePush) X(nvtxRangeStart) \
    X(cuInit) X(cuDevicePrimaryCtxRetain) X(cuCtxCreate) X(cuCtxDestroy) \
    X(cuModuleLoadData) X(cuModuleGetFunction)

#define STRESS_API_ENUM(name) API_##name,
enum api { STRESS_APIS(STRESS_API_ENUM) API_COUNT };
/* clang-format on */

extern const char *const api_names[API_COUNT];

/* What a row must say of its call. */
struct call_facts {
    enum api api;
    uint64_t size; /* its bytes, its grid's width, or the number that is a range's text */
    bool is_captured;
    bool runs_on_second_device;
};

struct tally {
    struct {
        uint64_t calls, size, captured, on_second_device;
    } of[API_COUNT];
};

void tally_add(struct tally *tally, const struct call_facts *call, uint64_t count);
/* A line for each function that was called: `calls TID API`, then its sums. */
void tally_print(const struct tally *tally, int tid);

#endif
