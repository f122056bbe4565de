// A tour of the runtime API. It prints a checksum after each part, and last how often it called
// each function. Transfers differ in size, so that a mismatch in a test points at its call.
#include "support.cuh"

#include <cooperative_groups.h>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#define CALL(function, ...) (count_call(#function), CHECK(function(__VA_ARGS__)))

constexpr int WIDTH = 128;
constexpr int HEIGHT = 16;
constexpr int DEPTH = 4;
constexpr int BLOCKS = HEIGHT * DEPTH;
constexpr int COUNT = WIDTH * BLOCKS;
constexpr size_t ROW_BYTES = WIDTH * sizeof(unsigned);
constexpr size_t BYTES = COUNT * sizeof(unsigned);

static std::map<std::string, int> calls;
static std::vector<unsigned> pageable(COUNT);
static unsigned *pinned, *data, *spare;
// Blocking streams. `lane` is idle at the start of each part; `side` is for forks.
static cudaStream_t lane, side;
static cudaEvent_t forked, joined;

__device__ unsigned table[WIDTH];

__global__ void stir(unsigned *cells, unsigned salt)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    cells[i] = cells[i] * 3 + i + salt + table[threadIdx.x];
}

__global__ void reverse(unsigned *cells)
{
    const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    const unsigned value = cells[grid.thread_rank()];
    grid.sync();
    cells[grid.size() - 1 - grid.thread_rank()] = value;
}

__global__ void linger()
{
    work_for(5 * MS);
}

static void count_call(const char *function)
{
    static std::mutex mutex;
    const std::lock_guard<std::mutex> lock(mutex);
    calls[function]++;
}

static void launch_stir(unsigned *cells, unsigned salt, cudaStream_t stream, int blocks = BLOCKS)
{
    count_call("cudaLaunchKernel");
    stir<<<blocks, WIDTH, 0, stream>>>(cells, salt);
    CHECK(cudaGetLastError());
}

static void launch_linger(cudaStream_t stream)
{
    CALL(cudaLaunchKernel, (const void *)linger, 1, 1, nullptr, 0, stream);
}

static void print_checksum(const char *label)
{
    count_call("cudaDeviceSynchronize");
    CHECK(cudaDeviceSynchronize());
    CALL(cudaMemcpy, pageable.data(), data, BYTES, cudaMemcpyDeviceToHost);
    unsigned sum = 0;
    for (const unsigned value : pageable)
        sum = sum * 31 + value;
    printf("%s %08x\n", label, sum);
}

static void launches()
{
    unsigned salt = 1;
    void *arguments[] = {&data, &salt};
    launch_stir(data, salt, 0);
    CALL(cudaLaunchKernel, (const void *)stir, BLOCKS, WIDTH, arguments, 0, 0);
    CALL(cudaLaunchCooperativeKernel, (const void *)reverse, 4, WIDTH, arguments, 0, 0);
    cudaLaunchConfig_t config = {};
    config.gridDim = BLOCKS;
    config.blockDim = WIDTH;
    CALL(cudaLaunchKernelExC, &config, (const void *)stir, arguments);
}

static void failing_launch()
{
    constexpr size_t too_much_shared_memory = 8 << 20;
    count_call("cudaLaunchKernel");
    stir<<<1, WIDTH, too_much_shared_memory>>>(data, 0);
    printf("error %s\n", cudaGetErrorName(cudaGetLastError()));
    launch_stir(data, 2, 0);
}

static void threads()
{
    constexpr int THREADS = 4;
    const auto work = [](unsigned *share) {
        cudaStream_t own;
        CALL(cudaStreamCreateWithFlags, &own, cudaStreamNonBlocking);
        for (const cudaStream_t stream : {own, cudaStream_t{0}, cudaStreamPerThread}) {
            for (unsigned salt = 0; salt < 25; salt++)
                launch_stir(share, salt, stream, BLOCKS / THREADS);
            CALL(cudaStreamSynchronize, stream);
        }
        CALL(cudaStreamDestroy, own);
    };
    std::vector<std::thread> workers;
    for (int i = 0; i < THREADS; i++)
        workers.emplace_back(work, data + i * (COUNT / THREADS));
    for (std::thread &worker : workers)
        worker.join();
}

static void linear_copies()
{
    CALL(cudaMemcpy, pinned, pageable.data(), BYTES, cudaMemcpyHostToHost);
    CALL(cudaMemcpy, data + 1, pageable.data(), 1000, cudaMemcpyHostToDevice);
    CALL(cudaMemcpy, spare, data, BYTES, cudaMemcpyDeviceToDevice);
    CALL(cudaMemcpy, data, spare, 0, cudaMemcpyDeviceToDevice);
    CALL(cudaMemcpy, data + 2, pinned, 1004, cudaMemcpyDefault);
    CALL(cudaMemcpyPeer, data + 3, 0, spare, 0, 1008);
    CALL(cudaMemcpyPeerAsync, spare, 0, data + 4, 0, 1012, 0);
    CALL(cudaMemcpyAsync, pinned, spare, 1016, cudaMemcpyDefault, 0);
    CALL(cudaMemcpyAsync, data + 5, pinned, 1020, cudaMemcpyHostToDevice, 0);
    CALL(cudaMemcpyAsync, pageable.data(), data, 1024, cudaMemcpyDeviceToHost, 0);
}

static void symbol_copies()
{
    CALL(cudaMemcpyToSymbol, table, pageable.data(), 400);
    CALL(cudaMemcpyToSymbolAsync, table, data, 404, 8, cudaMemcpyDeviceToDevice, 0);
    CALL(cudaMemcpyFromSymbol, pinned, table, 408);
    CALL(cudaMemcpyFromSymbolAsync, data, table, 412, 4, cudaMemcpyDeviceToDevice, 0);
}

static void pitched_copies()
{
    CALL(cudaMemcpy2D, data, ROW_BYTES, pageable.data() + 1, ROW_BYTES, 100, 7,
         cudaMemcpyHostToDevice);
    CALL(cudaMemcpy2DAsync, pinned, ROW_BYTES, data, ROW_BYTES, 104, 7, cudaMemcpyDeviceToHost, 0);

    cudaMemcpy3DParms box = {};
    box.srcPtr = {pinned, ROW_BYTES, ROW_BYTES, HEIGHT};
    box.dstPtr = {spare, ROW_BYTES, ROW_BYTES, HEIGHT};
    box.extent = {108, 5, 3};
    box.kind = cudaMemcpyHostToDevice;
    CALL(cudaMemcpy3D, &box);
    box.srcPtr.ptr = spare;
    box.dstPtr.ptr = data;
    box.extent.width = 112;
    box.kind = cudaMemcpyDeviceToDevice;
    CALL(cudaMemcpy3DAsync, &box, 0);
}

static void array_copies()
{
    cudaArray_t first, second;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<unsigned>();
    CALL(cudaMallocArray, &first, &format, WIDTH, HEIGHT);
    CALL(cudaMallocArray, &second, &format, WIDTH, HEIGHT);
    CALL(cudaMemcpy2DToArray, first, 0, 0, pageable.data() + 1, ROW_BYTES, ROW_BYTES, 11,
         cudaMemcpyHostToDevice);
    CALL(cudaMemcpy2DArrayToArray, second, 0, 0, first, 0, 0, ROW_BYTES, 10);
    CALL(cudaMemcpy2DFromArrayAsync, data, ROW_BYTES, second, 0, 0, ROW_BYTES, 9,
         cudaMemcpyDeviceToDevice, 0);
    CALL(cudaMemcpy2DFromArray, pinned, ROW_BYTES, second, 0, 0, ROW_BYTES, 8,
         cudaMemcpyDeviceToHost);
    CALL(cudaFreeArray, first);
    CALL(cudaFreeArray, second);
}

static void batch_copy()
{
#if CUDART_VERSION >= 12080
    constexpr size_t PARTS = 4;
    void *to[PARTS], *from[PARTS];
    size_t sizes[PARTS];
    for (size_t i = 0; i < PARTS; i++) {
        to[i] = data + i * WIDTH;
        from[i] = pinned + (PARTS - i) * WIDTH;
        sizes[i] = 200 + 4 * i;
    }
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    size_t first = 0;
#if CUDART_VERSION >= 13000
    CALL(cudaMemcpyBatchAsync, to, from, sizes, PARTS, &attributes, &first, 1, lane);
#else
    size_t failed;
    CALL(cudaMemcpyBatchAsync, to, from, sizes, PARTS, &attributes, &first, 1, &failed, lane);
#endif
#endif
}

static void memsets()
{
    CALL(cudaMemset, data, 1, 2000);
    CALL(cudaMemset, data, 2, 0);
    CALL(cudaMemsetAsync, data, 3, 1001, 0);
    CALL(cudaMemset2D, data, ROW_BYTES, 4, 60, 9);
    CALL(cudaMemset2DAsync, data, ROW_BYTES, 5, 40, 7, 0);
    // Whole slices, because the runtime splits any other box into several driver calls.
    CALL(cudaMemset3D, cudaPitchedPtr{data, ROW_BYTES, ROW_BYTES, HEIGHT}, 6,
         cudaExtent{20, HEIGHT, 2});
}

static void ordering()
{
    const cudaHostFn_t bump = [](void *) { pinned[0]++; };
    launch_linger(side);
    CALL(cudaMemcpyAsync, pinned, data, 64, cudaMemcpyDeviceToHost, side);
    CALL(cudaEventRecord, forked, side);
    CALL(cudaStreamWaitEvent, lane, forked, 0);
    CALL(cudaLaunchHostFunc, lane, bump, nullptr);
    CALL(cudaMemcpyAsync, data, pinned, 68, cudaMemcpyHostToDevice, lane);
    CALL(cudaEventRecord, joined, lane);
    CALL(cudaEventSynchronize, joined);
}

static void query_spin()
{
    launch_stir(data, 3, lane);
    launch_linger(lane);
    cudaError_t state;
    do
        state = cudaStreamQuery(lane);
    while (state == cudaErrorNotReady);
    CHECK(state);
}

static void async_allocation()
{
    void *scratch;
    CALL(cudaMallocAsync, &scratch, BYTES, lane);
    CALL(cudaMemcpyAsync, scratch, data, BYTES, cudaMemcpyDeviceToDevice, lane);
    launch_stir((unsigned *)scratch, 4, lane);
    CALL(cudaMemcpyAsync, data, scratch, BYTES - 4, cudaMemcpyDeviceToDevice, lane);
    CALL(cudaFreeAsync, scratch, lane);
}

static void graph()
{
    // This kernel ends while the capture is open, so the profiler collects it at that time.
    launch_linger(lane);
    CALL(cudaStreamBeginCapture, lane, cudaStreamCaptureModeGlobal);
    launch_stir(data, 5, lane);
    CALL(cudaEventRecord, forked, lane);
    CALL(cudaStreamWaitEvent, side, forked, 0);
    CALL(cudaMemsetAsync, spare, 7, BYTES, side);
    launch_stir(spare, 6, side);
    CALL(cudaEventRecord, joined, side);
    launch_stir(data, 7, lane);
    CALL(cudaStreamWaitEvent, lane, joined, 0);
    CALL(cudaMemcpyAsync, data, spare, ROW_BYTES, cudaMemcpyDeviceToDevice, lane);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));

    cudaGraph_t captured;
    cudaGraphExec_t executable;
    CALL(cudaStreamEndCapture, lane, &captured);
    CALL(cudaGraphInstantiate, &executable, captured, 0);
    for (int i = 0; i < 5; i++)
        CALL(cudaGraphLaunch, executable, lane);
    CALL(cudaStreamSynchronize, lane);
    CALL(cudaGraphExecDestroy, executable);
    CALL(cudaGraphDestroy, captured);
}

int main()
{
    CALL(cudaMallocHost, &pinned, BYTES);
    CALL(cudaMalloc, &data, BYTES);
    CALL(cudaMalloc, &spare, BYTES);
    CALL(cudaStreamCreate, &lane);
    CALL(cudaStreamCreate, &side);
    CALL(cudaEventCreate, &forked);
    CALL(cudaEventCreateWithFlags, &joined, cudaEventDisableTiming);
    CALL(cudaMemset, data, 0, BYTES);

#define PART(name) (name(), print_checksum(#name))
    PART(launches);
    PART(failing_launch);
    PART(threads);
    PART(linear_copies);
    PART(symbol_copies);
    PART(pitched_copies);
    PART(array_copies);
    PART(batch_copy);
    PART(memsets);
    PART(ordering);
    PART(query_spin);
    PART(async_allocation);
    PART(graph);

    for (const auto &[function, count] : calls)
        printf("called %s %d\n", function.c_str(), count);
}
