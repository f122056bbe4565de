// "My loop over tiny vectors is hundreds of times slower than the batched form."
//
// Finding: launch-bound. COUNT launches of scale_kernel each cost the host several times the
// microsecond that they run for, and the GPU is mostly idle.
// --fixed scales all the vectors in one launch.
#include "support.cuh"

constexpr int LENGTH = 32;
constexpr long MAX_COUNT = 10000000;

// One block per vector.
__global__ void scale_kernel(float *vectors, float factor)
{
    vectors[blockIdx.x * LENGTH + threadIdx.x] *= factor;
}

int main(int argc, char **argv)
{
    bool fixed = false;
    long count = 1000;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--fixed") == 0) {
            fixed = true;
            continue;
        }
        char *end;
        count = strtol(argv[i], &end, 10);
        if (*end != '\0' || count < 1 || count > MAX_COUNT) {
            fprintf(stderr, "usage: %s [--fixed] [COUNT, from 1 to %ld]\n", argv[0], MAX_COUNT);
            return 2;
        }
    }

    float *vectors;
    const size_t bytes = count * LENGTH * sizeof(float);
    CHECK(cudaMalloc(&vectors, bytes));
    CHECK(cudaMemset(vectors, 0, bytes));
    scale_kernel<<<1, LENGTH>>>(vectors, 1.0f); // warm up
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());

    const Stopwatch watch;
    if (fixed) {
        scale_kernel<<<count, LENGTH>>>(vectors, 2.0f);
    } else {
        for (long i = 0; i < count; i++)
            scale_kernel<<<1, LENGTH>>>(vectors + i * LENGTH, 2.0f);
    }
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    printf("scaled %ld vectors in %.3f ms\n", count, watch.ms());

    CHECK(cudaFree(vectors));
}
