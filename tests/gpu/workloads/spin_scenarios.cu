// Situations with a known answer, chosen by the argument. The kernels spin by the GPU's own timer,
// and the program prints `KEY NUMBER` lines that say what really happened, in launch order.
#include "support.cuh"

#include <cuda.h>
#include <dlfcn.h>
#include <thread>
#include <vector>

using Nanoseconds = unsigned long long;

constexpr Nanoseconds DELAY_NS = 20 * MS;
constexpr int MAX_LAUNCHES = 2000;
constexpr int LAUNCHES = 51;
constexpr int ROUNDS = 5;

// C linkage gives each kernel a name that does not depend on demangling.
#define MEASURED_KERNEL(name)                                                                      \
    extern "C" __global__ void name(Nanoseconds duration_ns, Nanoseconds *spun_ns)                 \
    {                                                                                              \
        *spun_ns = work_for(duration_ns);                                                          \
    }

MEASURED_KERNEL(measured)
MEASURED_KERNEL(measured_b)
MEASURED_KERNEL(measured_c)
MEASURED_KERNEL(measured_d)
MEASURED_KERNEL(measured_e)
MEASURED_KERNEL(measured_f)

extern "C" __global__ void delay()
{
    work_for(DELAY_NS);
}

extern "C" __global__ void brief(Nanoseconds duration_ns)
{
    work_for(duration_ns);
}

// Blocking streams, which the legacy stream orders itself with.
static cudaStream_t lane, side;
static cudaEvent_t event;
static Nanoseconds *spun_ns;
static int launches;

static void measure(cudaStream_t stream, Nanoseconds duration_ns = MS,
                    decltype(&measured) kernel = measured)
{
    kernel<<<1, 1, 0, stream>>>(duration_ns, spun_ns + launches++);
    CHECK(cudaGetLastError());
}

static void hold(cudaStream_t stream)
{
    delay<<<1, 1, 0, stream>>>();
    CHECK(cudaGetLastError());
}

// Loading a kernel can wait for the GPU, so both are loaded before any delay begins.
static void in_rounds(void (*round)())
{
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, measured));
    CHECK(cudaFuncGetAttributes(&attributes, delay));
    for (int i = 0; i < ROUNDS; i++)
        round();
}

static void measure_and_wait(cudaStream_t stream, decltype(&measured) kernel = measured)
{
    measure(stream, MS, kernel);
    CHECK(cudaStreamSynchronize(stream));
    std::this_thread::sleep_for(std::chrono::microseconds(500));
}

static void idle()
{
    for (int i = 0; i < LAUNCHES; i++)
        measure_and_wait(lane);
}

static void busy()
{
    for (int i = 0; i < LAUNCHES; i++)
        measure(lane);
}

static void first()
{
    for (auto kernel : {measured, measured_b, measured_c, measured_d, measured_e, measured_f})
        measure_and_wait(lane, kernel);
}

static void full_queue()
{
    for (int i = 0; i < MAX_LAUNCHES; i++)
        measure(lane, 100 * US);
}

// Whatever waits for the long kernel's times must not hold up, or lose, those that come after it.
template <Nanoseconds BRIEF_NS> static void long_kernel()
{
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, brief));
    measure(lane, 3000 * MS);
    long count = 0;
    for (const Stopwatch watch; watch.ms() < 3000;) {
        for (int i = 0; i < 100; i++, count++)
            brief<<<1, 1, 0, side>>>(BRIEF_NS);
        CHECK(cudaStreamSynchronize(side));
    }
    printf("brief %ld\n", count);
}

static void stream_wait()
{
    hold(side);
    CHECK(cudaEventRecord(event, side));
    CHECK(cudaStreamWaitEvent(lane, event));
    measure_and_wait(lane);
}

static void host_function()
{
    // Spinning ends on time, where a sleep may not.
    const cudaHostFn_t stall = [](void *) {
        const Stopwatch watch;
        while (watch.ms() < DELAY_NS / MS)
            continue;
    };
    CHECK(cudaLaunchHostFunc(lane, stall, nullptr));
    measure_and_wait(lane);
}

static void legacy_waits()
{
    hold(lane);
    measure_and_wait(cudaStreamLegacy);
}

static void legacy_holds()
{
    hold(cudaStreamLegacy);
    measure_and_wait(lane);
}

static void free_memory()
{
    void *memory;
    CHECK(cudaMalloc(&memory, 8 << 20));
    hold(lane);
    CHECK(cudaFree(memory));
}

#if CUDA_VERSION >= 12050
// The program does not link the driver.
#define DRIVER(function, ...)                                                                      \
    CHECK(cudaError_t(reinterpret_cast<decltype(function) *>(                                      \
        dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #function))(__VA_ARGS__)))

static cudaStream_t new_green_stream()
{
    CUdevResource all;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUstream stream;
    DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
    DRIVER(cuDevResourceGenerateDesc, &description, &all, 1);
    DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    DRIVER(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
    return stream;
}

static void green_context()
{
    static cudaStream_t stream = new_green_stream();
    delay<<<1, 1, 0, stream>>>();
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaDeviceSynchronize());
}
#endif

static void host_to_host()
{
    constexpr size_t BYTES = 4096;
    static char *pinned;
    if (!pinned)
        CHECK(cudaMallocHost(&pinned, 2 * BYTES));
    delay<<<1, 1, 0, lane>>>();
    CHECK(cudaMemcpyAsync(pinned, pinned + BYTES, BYTES, cudaMemcpyHostToHost, lane));
}

static void device_synchronize()
{
    hold(lane);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaDeviceSynchronize());
}

static void stream_synchronize()
{
    hold(lane);
    CHECK(cudaStreamSynchronize(lane));
    CHECK(cudaStreamSynchronize(lane));
}

static void event_synchronize()
{
    hold(lane);
    CHECK(cudaEventRecord(event, lane));
    CHECK(cudaEventSynchronize(event));
    CHECK(cudaEventSynchronize(event));
}

template <typename Handle> static void poll(cudaError_t (*query)(Handle), Handle handle)
{
    long polls = 1;
    cudaError_t state;
    while ((state = query(handle)) == cudaErrorNotReady)
        polls++;
    CHECK(state);
    printf("polls %ld\n", polls);
}

static void stream_query()
{
    hold(lane);
    poll(cudaStreamQuery, lane);
}

static void event_query()
{
    hold(lane);
    CHECK(cudaEventRecord(event, lane));
    poll(cudaEventQuery, event);
}

// Nothing waits for these kernels, so their own readings cannot be fetched.
static void leave_in_flight()
{
    for (int i = 0; i < 3; i++) {
        hold(cudaStreamLegacy);
        printf("requested_ns %llu\n", DELAY_NS);
    }
}

static void reset()
{
    leave_in_flight();
    CHECK(cudaDeviceReset());
    leave_in_flight();
}

static const struct Scenario {
    const char *name;
    void (*run)();
    bool repeated;
} SCENARIOS[] = {
    {"idle", idle, false},
    {"busy", busy, false},
    {"first", first, false},
    {"full_queue", full_queue, false},
    {"long_kernel", long_kernel<60 * US>, false},
    {"crowded_long_kernel", long_kernel<20 * US>, false},
    {"stream_wait", stream_wait, true},
    {"host_function", host_function, true},
    {"legacy_waits", legacy_waits, true},
    {"legacy_holds", legacy_holds, true},
    {"free", free_memory, true},
#if CUDA_VERSION >= 12050
    {"green_context", green_context, true},
#endif
    {"host_to_host", host_to_host, true},
    {"device_synchronize", device_synchronize, true},
    {"stream_synchronize", stream_synchronize, true},
    {"event_synchronize", event_synchronize, true},
    {"stream_query", stream_query, true},
    {"event_query", event_query, true},
    {"reset", reset, false},
    {"exit", leave_in_flight, false},
};

static void play(const Scenario &scenario)
{
    CHECK(cudaStreamCreate(&lane));
    CHECK(cudaStreamCreate(&side));
    CHECK(cudaEventCreate(&event));
    CHECK(cudaMalloc(&spun_ns, MAX_LAUNCHES * sizeof(*spun_ns)));

    if (scenario.repeated)
        in_rounds(scenario.run);
    else
        scenario.run();

    if (launches == 0)
        return;
    std::vector<Nanoseconds> readings(launches);
    CHECK(cudaMemcpy(readings.data(), spun_ns, launches * sizeof(*spun_ns), cudaMemcpyDefault));
    for (const Nanoseconds reading : readings)
        printf("spun_ns %llu\n", reading);
}

int main(int argc, char **argv)
{
    for (const Scenario &scenario : SCENARIOS) {
        if (argc == 2 && strcmp(argv[1], scenario.name) == 0) {
            play(scenario);
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
    return 2;
}
