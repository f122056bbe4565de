/* The fake driver's allocations, copies and memsets. No byte is ever moved. */
#include "preload/timing/cupti/abi.h"
#include "tests/fake/device.h"

/* Device addresses are made up: this bit, then the device, then an offset. */
#define DEVICE_BIT (UINT64_C(1) << 60)
#define DEVICE_SHIFT 56
#define COPIED_DTOD 8

static struct {
    word start, end;
} pinned[64];
static unsigned pinned_count;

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
    require(pinned_count < sizeof pinned / sizeof *pinned, "too many pinned allocations");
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
    int64_t duration_ns = (int64_t)(call->w[2] / BYTES_PER_NS);
    const uint8_t copy_kinds[2][2] = {{COPIED_HTOH, COPIED_HTOD}, {COPIED_DTOH, COPIED_DTOD}};
    enqueue_work(stream,
                 (struct fake_work){.duration_ns = duration_ns,
                                    .exec_ns = duration_ns,
                                    .record_kind = RECORD_COPY,
                                    .copy_kind = copy_kinds[from == ON_DEVICE][to == ON_DEVICE],
                                    .bytes = call->w[2]});
    bool waits = to == PAGEABLE || (to != ON_DEVICE && from != ON_DEVICE) ||
                 (synchronous && (to == PINNED || from != ON_DEVICE));
    if (!waits || stream->capture)
        return 0;
    stream->context->locked_until_ns = stream->free_ns;
    return wait_for(stream->context, stream->free_ns);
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
    int64_t exec_ns = (int64_t)(call->w[2] / BYTES_PER_NS);
    enqueue_work(stream_of(call->w[3], call->per_thread),
                 (struct fake_work){.duration_ns = KERNEL_SETUP_NS + exec_ns,
                                    .exec_ns = exec_ns,
                                    .record_kind = RECORD_MEMSET,
                                    .bytes = call->w[2]});
    return 0;
}

const struct model memory_models[] = {
    {"cuMemAlloc", allocate_device},
    {"cuMemAllocHost", allocate_pinned},
    {"cuMemcpy", copy},
    {"cuMemcpyHtoD", copy},
    {"cuMemcpyDtoH", copy},
    {"cuMemcpyAsync", copy_async},
    {"cuMemcpyHtoDAsync", copy_async},
    {"cuMemcpyDtoHAsync", copy_async},
    {"cuMemsetD8Async", fill_async},
    {0},
};
