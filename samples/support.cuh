// What the samples share: error checks, a stopwatch, flags, and GPU work of a known length.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(call) check((call), #call, __LINE__)

constexpr unsigned long long US = 1000;
constexpr unsigned long long MS = 1000 * US;

inline void check(cudaError_t error, const char *call, int line)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "line %d: %s: %s\n", line, call, cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

// Whether the only argument is `flag`. Any other argument ends the program with its usage.
inline bool only_flag(int argc, char **argv, const char *flag)
{
    if (argc > 2 || (argc == 2 && strcmp(argv[1], flag) != 0)) {
        fprintf(stderr, "usage: %s [%s]\n", argv[0], flag);
        exit(2);
    }
    return argc == 2;
}

class Stopwatch
{
  public:
    double ms() const
    {
        return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
    }

  private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start = Clock::now();
};

__device__ inline unsigned long long gpu_clock_ns()
{
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// Stands in for real computation. It goes by the GPU's own clock, so it takes as long on any card,
// provided that the whole grid is resident at once. Returns the time that really passed.
__device__ inline unsigned long long work_for(unsigned long long duration_ns)
{
    const unsigned long long start = gpu_clock_ns();
    unsigned long long passed_ns;
    do
        passed_ns = gpu_clock_ns() - start;
    while (passed_ns < duration_ns);
    return passed_ns;
}
