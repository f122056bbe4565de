// "The host clock says 600 ms for this step and events say 3 ms. Which is right?"
//
// Finding: the stopwatch started with 600 ms of prepare_kernel outstanding, and the synchronize
// that ends the step waited for it. Only the 3 ms of solve_kernel are the step's own.
// --fixed lets earlier work finish before the stopwatch starts, and the two clocks agree.
#include "support.cuh"

constexpr int CELLS = 256;

__global__ void prepare_kernel(float *cells)
{
    work_for(100 * MS);
    cells[threadIdx.x] += 1.0f;
}

__global__ void solve_kernel(float *cells)
{
    work_for(3 * MS);
    cells[threadIdx.x] *= 0.5f;
}

int main(int argc, char **argv)
{
    const bool fixed = only_flag(argc, argv, "--fixed");

    float *cells;
    cudaEvent_t start, stop;
    CHECK(cudaMalloc(&cells, CELLS * sizeof(float)));
    CHECK(cudaMemset(cells, 0, CELLS * sizeof(float)));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));

    // Warm up: a first launch loads its kernel, which can itself wait for the GPU.
    solve_kernel<<<1, CELLS>>>(cells);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());

    for (int pass = 0; pass < 6; pass++)
        prepare_kernel<<<1, CELLS>>>(cells);
    CHECK(cudaGetLastError());
    if (fixed)
        CHECK(cudaDeviceSynchronize());

    const Stopwatch watch;
    CHECK(cudaEventRecord(start));
    solve_kernel<<<1, CELLS>>>(cells);
    CHECK(cudaGetLastError());
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    const double host_ms = watch.ms();

    float event_ms;
    CHECK(cudaEventElapsedTime(&event_ms, start, stop));
    printf("solve: %.2f ms by the host clock, %.2f ms by events\n", host_ms, event_ms);

    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(stop));
    CHECK(cudaFree(cells));
}
