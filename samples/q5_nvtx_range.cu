// "I want the GPU time of my NVTX range, with the kernels that the backward thread launched."
//
// Finding: each `step` range lasts well under a millisecond on the host and owns 18 ms on the GPU:
// 6 ms of forward_kernel, and 12 ms of backward_kernel from a thread that opened no range.
// --fixed synchronizes before each range ends, so that its length on the host is its GPU time.
#include "support.cuh"

#include <nvtx3/nvToolsExt.h>
#include <thread>

constexpr int LAYERS = 3;
constexpr int WIDTH = 256;

__global__ void forward_kernel(float *weights)
{
    work_for(2 * MS);
    weights[threadIdx.x] += 1.0f;
}

__global__ void backward_kernel(float *weights)
{
    work_for(4 * MS);
    weights[threadIdx.x] -= 0.5f;
}

static void forward(float *weights, cudaStream_t stream)
{
    for (int layer = 0; layer < LAYERS; layer++)
        forward_kernel<<<1, WIDTH, 0, stream>>>(weights);
    CHECK(cudaGetLastError());
}

static void backward(float *weights, cudaStream_t stream)
{
    for (int layer = 0; layer < LAYERS; layer++)
        backward_kernel<<<1, WIDTH, 0, stream>>>(weights);
    CHECK(cudaGetLastError());
}

int main(int argc, char **argv)
{
    const bool fixed = only_flag(argc, argv, "--fixed");

    float *weights;
    cudaStream_t stream;
    CHECK(cudaMalloc(&weights, WIDTH * sizeof(float)));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMemsetAsync(weights, 0, WIDTH * sizeof(float), stream));
    forward(weights, stream); // warm up
    backward(weights, stream);
    CHECK(cudaStreamSynchronize(stream));

    for (int step = 1; step <= 4; step++) {
        const Stopwatch watch;
        nvtxRangePushA("step");

        nvtxRangePushA("forward");
        forward(weights, stream);
        if (fixed)
            CHECK(cudaStreamSynchronize(stream));
        nvtxRangePop();

        // As in an autograd engine, another thread launches while this one waits.
        nvtxRangePushA("backward");
        std::thread(backward, weights, stream).join();
        if (fixed)
            CHECK(cudaStreamSynchronize(stream));
        nvtxRangePop();

        nvtxRangePop();
        printf("step %d: %.2f ms\n", step, watch.ms());
        CHECK(cudaStreamSynchronize(stream));
    }

    CHECK(cudaStreamDestroy(stream));
    CHECK(cudaFree(weights));
}
