// Graphs of known make, chosen by the argument. Each is launched LAUNCHES times, and its kernels
// spin for a given time by the GPU's own timer.
#include "support.cuh"

constexpr int LAUNCHES = 5;
constexpr size_t SMALL = 64 << 10, LARGE = 4 << 20;

// C linkage gives each kernel a name that does not depend on demangling.
extern "C" __global__ void first(unsigned long long duration_ns)
{
    work_for(duration_ns);
}

extern "C" __global__ void second(unsigned long long duration_ns)
{
    work_for(duration_ns);
}

static cudaStream_t stream, side;
static char *device, *pinned;

static void begin_capture()
{
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

static cudaGraph_t end_capture()
{
    cudaGraph_t graph;
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void replay(cudaGraphExec_t executable)
{
    for (int i = 0; i < LAUNCHES; i++)
        CHECK(cudaGraphLaunch(executable, stream));
}

// Destroys the graph first, as PyTorch does.
static cudaGraphExec_t run(cudaGraph_t graph)
{
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    replay(executable);
    return executable;
}

static void follow(cudaStream_t follower, cudaStream_t leader)
{
    cudaEvent_t event;
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    CHECK(cudaEventRecord(event, leader));
    CHECK(cudaStreamWaitEvent(follower, event));
}

static cudaGraphNode_t add_kernel(cudaGraph_t graph, decltype(&first) kernel,
                                  unsigned long long duration_ns)
{
    void *arguments[] = {&duration_ns};
    const cudaKernelNodeParams parameters = {
        reinterpret_cast<void *>(kernel), dim3(2), dim3(64), 0, arguments, nullptr};
    cudaGraphNode_t node;
    CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
    return node;
}

static cudaGraph_t empty_graph()
{
    cudaGraph_t graph;
    CHECK(cudaGraphCreate(&graph, 0));
    return graph;
}

static void mixed()
{
    begin_capture();
    CHECK(cudaMemsetAsync(device, 1, LARGE, stream));
    first<<<2, 64, 0, stream>>>(1 * MS);
    CHECK(cudaMemcpyAsync(device, pinned, SMALL, cudaMemcpyHostToDevice, stream));
    second<<<3, 32, 0, stream>>>(2 * MS);
    CHECK(cudaMemcpyAsync(pinned, device, LARGE, cudaMemcpyDeviceToHost, stream));
    run(end_capture());
}

// Only their lengths tell these apart, and they start in another order than they were captured in.
static void branches()
{
    begin_capture();
    follow(side, stream);
    first<<<1, 32, 0, stream>>>(3 * MS);
    first<<<1, 32, 0, stream>>>(4 * MS);
    first<<<1, 32, 0, side>>>(1 * MS);
    first<<<1, 32, 0, side>>>(5 * MS);
    follow(stream, side);
    first<<<1, 32, 0, stream>>>(2 * MS);
    run(end_capture());
}

static void child()
{
    begin_capture();
    second<<<1, 32, 0, stream>>>(2 * MS);
    second<<<1, 32, 0, stream>>>(3 * MS);
    cudaGraph_t inner = end_capture(), outer = empty_graph();
    cudaGraphNode_t before = add_kernel(outer, first, 1 * MS), node;
    CHECK(cudaGraphAddChildGraphNode(&node, outer, &before, 1, inner));
    run(outer);
}

// The first launches are still queued when their graph is changed.
static void update()
{
    begin_capture();
    first<<<1, 32, 0, stream>>>(1 * MS);
    first<<<1, 32, 0, stream>>>(2 * MS);
    cudaGraphExec_t executable = run(end_capture());
    begin_capture();
    first<<<1, 32, 0, stream>>>(3 * MS);
    second<<<2, 32, 0, stream>>>(4 * MS);
    cudaGraphExecUpdateResultInfo result;
    CHECK(cudaGraphExecUpdate(executable, end_capture(), &result));
    replay(executable);
}

static void by_hand()
{
    cudaGraph_t graph = empty_graph();
    cudaGraphNode_t kernel = add_kernel(graph, first, 1 * MS), fill, copy;
    cudaMemsetParams parameters = {};
    parameters.dst = device;
    parameters.elementSize = 1;
    parameters.width = LARGE;
    parameters.height = 1;
    CHECK(cudaGraphAddMemsetNode(&fill, graph, &kernel, 1, &parameters));
    CHECK(cudaGraphAddMemcpyNode1D(&copy, graph, &fill, 1, pinned, device, LARGE,
                                   cudaMemcpyDeviceToHost));
    run(graph);
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*run)();
    } scenarios[] = {{"mixed", mixed},
                     {"branches", branches},
                     {"child", child},
                     {"update", update},
                     {"by_hand", by_hand}};
    for (const auto &scenario : scenarios) {
        if (argc == 2 && strcmp(argv[1], scenario.name) == 0) {
            CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
            CHECK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
            CHECK(cudaMalloc(&device, LARGE));
            CHECK(cudaMallocHost(&pinned, LARGE));
            scenario.run();
            CHECK(cudaStreamSynchronize(stream));
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
    return 2;
}
