// Loops of launches, as a worker that runs one step at a time. See workers.py.
//
// A step is "KERNEL_NS THREADS LAUNCHES": each thread makes that many launches on a stream of its
// own, then waits for them. KERNEL_NS is 0, 10000 or 100000.
#include "support.cuh"

#include <fstream>
#include <pthread.h>
#include <sstream>
#include <string>
#include <thread>
#include <unistd.h>

constexpr int MOST_THREADS = 8;

__global__ void empty_kernel()
{
}

template <unsigned long long DURATION_NS> __global__ void work_kernel()
{
    work_for(DURATION_NS);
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

static void take_part(int thread, cudaStream_t stream)
{
    pthread_barrier_wait(&barrier);
    if (thread < step.threads) {
        void (*kernel)() = step.kernel_ns == 100 * US ? work_kernel<100 * US>
                           : step.kernel_ns           ? work_kernel<10 * US>
                                                      : empty_kernel;
        for (long i = 0; i < step.launches; i++)
            kernel<<<1, 32, 0, stream>>>();
        CHECK(cudaStreamSynchronize(stream));
    }
    pthread_barrier_wait(&barrier);
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static cudaStream_t start()
{
    pthread_barrier_init(&barrier, nullptr, MOST_THREADS);
    for (int thread = 1; thread < MOST_THREADS; thread++) {
        std::thread([thread, stream = new_stream()] {
            for (;;)
                take_part(thread, stream);
        }).detach();
    }
    return new_stream();
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s COMMANDS ANSWERS\n", argv[0]);
        return 2;
    }
    std::ifstream commands(argv[1]);
    std::ofstream answers(argv[2]);
    cudaStream_t stream = nullptr;
    for (std::string command; std::getline(commands, command);) {
        if (command == "start") {
            stream = start();
            answers << getpid() << std::endl;
            continue;
        }
        std::istringstream(command) >> step.kernel_ns >> step.threads >> step.launches;
        // Not timed: this gets the GPU back from the last worker.
        spin_kernel<<<1, 1, 0, stream>>>();
        CHECK(cudaStreamSynchronize(stream));
        Stopwatch stopwatch;
        take_part(0, stream);
        answers << static_cast<long long>(stopwatch.ms() * MS) << std::endl;
    }
}
