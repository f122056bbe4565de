// A loop whose GPU idles while the host sleeps, reads from a pipe or computes.
// Usage: native_idler CAUSE
#include <chrono>
#include <string>
#include <thread>
#include <unistd.h>

constexpr int STEPS = 30, COUNT = 1 << 22, BLOCK = 256;
constexpr std::chrono::milliseconds PAUSE{20};

__global__ void halve(float *x)
{
    x[blockIdx.x * BLOCK + threadIdx.x] /= 2;
}

static bool read_from_a_slow_writer()
{
    int ends[2];
    char byte = 0;
    if (pipe(ends) != 0)
        return false;
    std::thread writer([&] {
        std::this_thread::sleep_for(PAUSE);
        close(ends[1]);
    });
    bool is_at_end = read(ends[0], &byte, 1) == 0;
    writer.join();
    close(ends[0]);
    return is_at_end;
}

static void compute()
{
    for (volatile long i = 0; i < 20000000;)
        i = i + 1;
}

int main(int argc, char **argv)
{
    std::string cause = argc > 1 ? argv[1] : "sleep";
    float *x = nullptr;
    cudaMalloc(&x, COUNT * sizeof *x);
    for (int step = 0; step < STEPS; step++) {
        if (cause == "sleep")
            std::this_thread::sleep_for(PAUSE);
        else if (cause == "host_compute")
            compute();
        else if (!read_from_a_slow_writer())
            return 1;
        halve<<<COUNT / BLOCK, BLOCK>>>(x);
        cudaDeviceSynchronize();
    }
    return cudaFree(x) != cudaSuccess;
}
