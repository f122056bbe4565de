// "The copy back takes 33 ms. I add a device synchronize and now that takes 33 ms."
//
// Finding: the 1 MiB download takes a fraction of a millisecond. The rest of the call is a wait for
// infer_kernel, whose launch returned at once.
// --fixed adds the synchronize. The stopwatch then charges the 33 ms to inference, where they
// belong, but the program is no faster: the wait has only moved.
#include "support.cuh"

#include <vector>

constexpr int SCORES = 256 * 1024;
constexpr size_t BYTES = SCORES * sizeof(float);

__global__ void infer_kernel(float *scores, float frame)
{
    work_for(33 * MS);
    for (int i = threadIdx.x; i < SCORES; i += blockDim.x)
        scores[i] = frame;
}

int main(int argc, char **argv)
{
    const bool fixed = only_flag(argc, argv, "--fixed");

    std::vector<float> scores(SCORES);
    float *gpu_scores;
    CHECK(cudaMalloc(&gpu_scores, BYTES));

    for (int frame = 1; frame <= 3; frame++) {
        const Stopwatch inference;
        infer_kernel<<<1, 1024>>>(gpu_scores, frame);
        CHECK(cudaGetLastError());
        if (fixed)
            CHECK(cudaDeviceSynchronize());
        const double inference_ms = inference.ms();

        const Stopwatch download;
        CHECK(cudaMemcpy(scores.data(), gpu_scores, BYTES, cudaMemcpyDeviceToHost));
        printf("frame %d: inference %5.2f ms, download %5.2f ms, score %g\n", frame, inference_ms,
               download.ms(), scores.back());
    }

    CHECK(cudaFree(gpu_scores));
}
