// "My change made the loop slower. Which part of it, and is it more than noise?"
//
// Finding, from `syncprof diff` of `same` against each other form: the execution of `project`, a
// new wait, or the count of `normalize`. With heavy kernels the loop is GPU-bound. With light ones
// it is host-bound, and so as noisy as the host.
#include "support.cuh"

#include <cmath>
#include <nvtx3/nvToolsExt.h>
#include <string>

constexpr int VALUES = 1 << 20;
constexpr int INPUTS = 1 << 14;
constexpr int THREADS = 256;

__device__ float iterate(float value, int turns)
{
    for (int turn = 0; turn < turns; turn++)
        value = fmaf(value, 0.999f, 0.001f);
    return value;
}

__global__ void normalize(float *values)
{
    float &value = values[blockIdx.x * blockDim.x + threadIdx.x];
    value = iterate(value, 500);
}

__global__ void project(float *values, int turns)
{
    float &value = values[blockIdx.x * blockDim.x + threadIdx.x];
    value = iterate(value, turns);
}

__global__ void blend(float *values, const float *inputs, int turns)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = iterate(values[i] + inputs[i % INPUTS], turns);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s heavy|light same|slower|wait|launches\n", argv[0]);
        return 2;
    }
    const bool light = std::string(argv[1]) == "light";
    const std::string change = argv[2];
    const int steps = light ? 200 : 60, lighter = light ? 20 : 1;
    const int chunks = change == "launches" ? 16 : 8;

    float *values, *inputs, *staged;
    CHECK(cudaMalloc(&values, VALUES * sizeof(float)));
    CHECK(cudaMalloc(&inputs, INPUTS * sizeof(float)));
    CHECK(cudaMallocHost(&staged, size_t(steps) * INPUTS * sizeof(float)));
    CHECK(cudaMemset(values, 0, VALUES * sizeof(float)));

    for (int step = 0; step < steps; step++) {
        nvtxRangePushA("step");
        float *batch = staged + size_t(step) * INPUTS;
        for (int i = 0; i < INPUTS; i++)
            batch[i] = std::sin(float(step + i)) * std::exp(-1e-4f * i);
        CHECK(cudaMemcpyAsync(inputs, batch, INPUTS * sizeof(float), cudaMemcpyHostToDevice));
        for (int chunk = 0; chunk < chunks; chunk++)
            normalize<<<VALUES / chunks / THREADS, THREADS>>>(values + VALUES / chunks * chunk);
        project<<<VALUES / THREADS, THREADS>>>(values,
                                               (change == "slower" ? 22000 : 20000) / lighter);
        blend<<<VALUES / THREADS, THREADS>>>(values, inputs, 6000 / lighter);
        if (change == "wait")
            CHECK(cudaStreamSynchronize(0));
        nvtxRangePop();
        if (step % 20 == 19)
            CHECK(cudaDeviceSynchronize());
    }
    CHECK(cudaDeviceSynchronize());
}
