// Conjugate gradients on a Poisson problem. Prints its iterations and their median, as loops.py
// does.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

constexpr int SIDE = 2048, CELLS = SIDE * SIDE, BLOCK = 256, BLOCKS = CELLS / BLOCK;

__global__ void laplacian(const double *x, double *y)
{
    int i = blockIdx.x * BLOCK + threadIdx.x, row = i / SIDE, column = i % SIDE;
    y[i] = 4 * x[i] - (row ? x[i - SIDE] : 0) - (row < SIDE - 1 ? x[i + SIDE] : 0) -
           (column ? x[i - 1] : 0) - (column < SIDE - 1 ? x[i + 1] : 0);
}

__global__ void combine(double a, const double *x, double b, double *y)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    y[i] = a * x[i] + b * y[i];
}

__global__ void multiply_and_sum(const double *x, const double *y, double *sum)
{
    double own = 0;
    for (int i = blockIdx.x * BLOCK + threadIdx.x; i < CELLS; i += gridDim.x * BLOCK)
        own += x[i] * y[i];
    for (int reach = 16; reach; reach /= 2)
        own += __shfl_down_sync(~0u, own, reach);
    if (threadIdx.x % 32 == 0)
        atomicAdd(sum, own);
}

static double dot(const double *x, const double *y, double *sum)
{
    double result = 0;
    cudaMemsetAsync(sum, 0, sizeof result);
    multiply_and_sum<<<512, BLOCK>>>(x, y, sum);
    cudaMemcpy(&result, sum, sizeof result, cudaMemcpyDeviceToHost);
    return result;
}

int main()
{
    double *x, *r, *p, *q, *sum;
    for (double **each : {&x, &r, &p, &q, &sum})
        cudaMalloc(each, CELLS * sizeof(double));
    std::vector<double> host(CELLS, 1);
    cudaMemset(x, 0, CELLS * sizeof(double));
    for (double *each : {r, p})
        cudaMemcpy(each, host.data(), CELLS * sizeof(double), cudaMemcpyHostToDevice);

    std::vector<long> times_ns;
    double residual = dot(r, r, sum);
    for (int i = 0; i < 500; i++) {
        auto start = std::chrono::steady_clock::now();
        laplacian<<<BLOCKS, BLOCK>>>(p, q);
        double length = residual / dot(p, q, sum);
        combine<<<BLOCKS, BLOCK>>>(length, p, 1, x);
        combine<<<BLOCKS, BLOCK>>>(-length, q, 1, r);
        double before = residual;
        residual = dot(r, r, sum);
        combine<<<BLOCKS, BLOCK>>>(1, r, residual / before, p);
        times_ns.push_back((std::chrono::steady_clock::now() - start).count());
    }
    cudaError_t error = cudaMemcpy(host.data(), x, CELLS * sizeof(double), cudaMemcpyDeviceToHost);
    std::sort(times_ns.begin(), times_ns.end());
    std::printf("{\"steps\": %zu, \"median_ns\": %ld}\n", times_ns.size(),
                times_ns[times_ns.size() / 2]);
    return error != cudaSuccess;
}
