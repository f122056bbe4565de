// Keeps the GPU busy for SECONDS on STREAMS streams, and prints when each kernel of the first
// stream began, on the host's wall clock. A kernel announces itself in pinned memory, which a host
// thread watches, so the figure depends on neither CUDA events nor the GPU's clock. It is late by
// one write across the bus.
#include "support.cuh"

#include <atomic>
#include <ctime>
#include <thread>
#include <vector>

constexpr unsigned long long KERNEL_NS = 2 * MS;
// Past the capacity of the launch queue, so that the launching thread is mostly blocked.
constexpr int LAUNCHES_BETWEEN_WAITS = 2000;
// If the watcher looked away for longer than this, it does not know when the kernel began.
constexpr long long LONGEST_BLINK_NS = US;

__global__ void announced(volatile int *latest, int number)
{
    *latest = number;
    work_for(KERNEL_NS);
}

__global__ void touch(volatile int *latest)
{
    *latest = -1;
}

__global__ void beside()
{
    work_for(KERNEL_NS);
}

static long long wall_ns()
{
    timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void watch(const volatile int *latest, std::vector<long long> &began_ns)
{
    long long before_last_look_ns = wall_ns();
    for (int seen = -1; seen + 1 < static_cast<int>(began_ns.size());) {
        long long before_ns = wall_ns();
        int number = *latest;
        long long after_ns = wall_ns();
        if (number != seen && after_ns - before_last_look_ns <= LONGEST_BLINK_NS)
            began_ns[number] = after_ns;
        seen = number;
        before_last_look_ns = before_ns;
    }
}

int main(int argc, char **argv)
{
    if (argc != 3 || atoi(argv[1]) < 1 || atoi(argv[2]) < 1) {
        fprintf(stderr, "usage: %s SECONDS STREAMS\n", argv[0]);
        return 2;
    }
    std::vector<long long> began_ns(atoi(argv[1]) * (1000 * MS / KERNEL_NS));
    std::vector<cudaStream_t> streams(atoi(argv[2]));
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    int *latest;
    CHECK(cudaHostAlloc(&latest, sizeof *latest, cudaHostAllocMapped));
    // The GPU's first write there takes much longer.
    touch<<<1, 1>>>(latest);
    CHECK(cudaDeviceSynchronize());
    cudaEvent_t checkpoint;
    CHECK(cudaEventCreateWithFlags(&checkpoint, cudaEventDisableTiming));

    std::thread watcher(watch, latest, std::ref(began_ns));
    for (int number = 0; number < static_cast<int>(began_ns.size()); number++) {
        announced<<<1, 1, 0, streams[0]>>>(latest, number);
        for (size_t i = 1; i < streams.size(); i++)
            beside<<<1, 1, 0, streams[i]>>>();
        // The wait is for a kernel some way back, so the GPU never runs dry.
        if (number % LAUNCHES_BETWEEN_WAITS == LAUNCHES_BETWEEN_WAITS - 20)
            CHECK(cudaEventRecord(checkpoint, streams[0]));
        if (number % LAUNCHES_BETWEEN_WAITS == LAUNCHES_BETWEEN_WAITS - 1)
            CHECK(cudaEventSynchronize(checkpoint));
    }
    CHECK(cudaDeviceSynchronize());
    watcher.join();
    for (long long time_ns : began_ns)
        printf("%lld\n", time_ns);
}
