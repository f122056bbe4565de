// Loops of launches, as a worker that runs one step at a time. See workers.py.
//
// A step is "KERNEL_NS THREADS LAUNCHES": each thread makes that many launches on a stream of its
// own, then waits for them. KERNEL_NS is 0, 10000 or 100000. Or it is the name of one of `shapes`,
// and the answer is 0 if that cannot run here. "open" and "shut" start and stop a profiler's
// window.
#include "support.cuh"

#include <cuda_profiler_api.h>
#include <fstream>
#include <map>
#include <pthread.h>
#include <sstream>
#include <string>
#include <thread>
#include <unistd.h>

constexpr int MOST_THREADS = 8;
constexpr int STREAMS = 16;

__global__ void empty_kernel()
{
}

template <unsigned long long DURATION_NS> __global__ void work_kernel()
{
    work_for(DURATION_NS);
}

// Lets the next launch start at once, and ends only after the one before it.
__global__ void dependent_kernel()
{
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
    work_for(50 * US);
    cudaGridDependencySynchronize();
#endif
}

// Marks where a step begins in a list of kernels, under the name that PyTorch's marker has.
__global__ void spin_kernel()
{
}

static struct {
    unsigned long long kernel_ns;
    int threads;
    long launches;
} step;

static pthread_barrier_t barrier;
static cudaStream_t streams[STREAMS];

static void take_part(int thread)
{
    pthread_barrier_wait(&barrier);
    if (thread < step.threads) {
        void (*kernel)() = step.kernel_ns == 100 * US ? work_kernel<100 * US>
                           : step.kernel_ns           ? work_kernel<10 * US>
                                                      : empty_kernel;
        for (long i = 0; i < step.launches; i++)
            kernel<<<1, 32, 0, streams[thread]>>>();
        CHECK(cudaStreamSynchronize(streams[thread]));
    }
    pthread_barrier_wait(&barrier);
}

static void busy_streams()
{
    for (int i = 0; i < 20 * STREAMS; i++)
        work_kernel<500 * US><<<1, 32, 0, streams[i % STREAMS]>>>();
    CHECK(cudaDeviceSynchronize());
}

static bool has_dependent_launch()
{
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, dependent_kernel));
    return attributes.ptxVersion >= 90;
}

static void dependent_launches()
{
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {1, 32, 0, streams[0], &overlap, 1};
    for (int i = 0; i < 400; i++)
        CHECK(cudaLaunchKernelEx(&config, dependent_kernel));
    CHECK(cudaDeviceSynchronize());
}

static cudaGraphExec_t capture_graph()
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 400; i++)
        work_kernel<3 * US><<<1, 32, 0, streams[0]>>>();
    CHECK(cudaStreamEndCapture(streams[0], &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    return executable;
}

static void graph_launches()
{
    static const cudaGraphExec_t executable = capture_graph(); // in a step that only warms up
    for (int i = 0; i < 10; i++) {
        CHECK(cudaGraphLaunch(executable, streams[0]));
        CHECK(cudaStreamSynchronize(streams[0]));
    }
}

static const std::map<std::string, void (*)()> shapes = {
    {"streams", busy_streams}, {"dependent", dependent_launches}, {"graph", graph_launches}};

static long long start()
{
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    pthread_barrier_init(&barrier, nullptr, MOST_THREADS);
    for (int thread = 1; thread < MOST_THREADS; thread++) {
        std::thread([thread] {
            for (;;)
                take_part(thread);
        }).detach();
    }
    return getpid();
}

static long long answer(const std::string &command)
{
    if (command == "start")
        return start();
    if (command == "open" || command == "shut") {
        CHECK(command == "open" ? cudaProfilerStart() : cudaProfilerStop());
        return 0;
    }
    if (command == "dependent" && !has_dependent_launch())
        return 0;
    const auto shape = shapes.find(command);
    if (shape == shapes.end())
        std::istringstream(command) >> step.kernel_ns >> step.threads >> step.launches;
    // Not timed: this gets the GPU back from the last worker.
    spin_kernel<<<1, 1, 0, streams[0]>>>();
    CHECK(cudaStreamSynchronize(streams[0]));
    Stopwatch stopwatch;
    shape == shapes.end() ? take_part(0) : shape->second();
    return static_cast<long long>(stopwatch.ms() * MS);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s COMMANDS ANSWERS\n", argv[0]);
        return 2;
    }
    std::ifstream commands(argv[1]);
    std::ofstream answers(argv[2]);
    for (std::string command; std::getline(commands, command);)
        answers << answer(command) << std::endl;
}
