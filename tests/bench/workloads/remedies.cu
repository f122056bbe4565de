// Loops with one fault each, and the same loops with the report's remedy applied.
// Usage: remedies wait|batch|graph|pin [--fixed]. Prints how long the loop took, in nanoseconds.
#include "support.cuh"

#include <functional>
#include <string>
#include <vector>

constexpr int LENGTH = 32;
constexpr int VECTORS = 500;

__global__ void work_kernel(float *values, unsigned long long duration_ns)
{
    work_for(duration_ns);
    values[threadIdx.x] += 1.0f;
}

template <int LAYER> __global__ void tiny_kernel(float *values)
{
    values[blockIdx.x * LENGTH + threadIdx.x] += LAYER;
}

static float *values;
static cudaStream_t stream;

static void time_loop(int turns, const std::function<void()> &turn)
{
    turn();
    CHECK(cudaDeviceSynchronize());
    const Stopwatch watch;
    for (int i = 0; i < turns; i++)
        turn();
    CHECK(cudaDeviceSynchronize());
    printf("%.0f\n", watch.ms() * MS);
}

static void read_back_each_turn(bool fixed)
{
    time_loop(10000, [fixed] {
        float value;
        work_kernel<<<1, LENGTH>>>(values, 15 * US);
        if (!fixed)
            CHECK(cudaMemcpy(&value, values, sizeof value, cudaMemcpyDeviceToHost));
    });
}

static void launch_for_each_vector(bool fixed)
{
    time_loop(100, [fixed] {
        for (int i = 0; i < (fixed ? 1 : VECTORS); i++)
            tiny_kernel<0><<<fixed ? VECTORS : 1, LENGTH>>>(values + i * LENGTH);
        work_kernel<<<1, LENGTH>>>(values, MS);
        CHECK(cudaDeviceSynchronize());
    });
}

static void launch_layers()
{
    for (int block = 0; block < 40; block++)
        for (auto kernel : {tiny_kernel<1>, tiny_kernel<2>, tiny_kernel<3>, tiny_kernel<4>,
                            tiny_kernel<5>, tiny_kernel<6>})
            kernel<<<VECTORS, LENGTH, 0, stream>>>(values);
}

static void launch_each_layer(bool fixed)
{
    cudaGraph_t graph;
    cudaGraphExec_t layers = nullptr;
    if (fixed) {
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        launch_layers();
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&layers, graph));
    }
    time_loop(300, [layers] {
        if (layers)
            CHECK(cudaGraphLaunch(layers, stream));
        else
            launch_layers();
    });
}

static void upload_each_turn(bool fixed)
{
    std::vector<char> host(64 << 20, 1);
    void *device;
    CHECK(cudaMalloc(&device, host.size()));
    if (fixed)
        CHECK(cudaHostRegister(host.data(), host.size(), cudaHostRegisterDefault));
    time_loop(60, [&] {
        CHECK(cudaMemcpyAsync(device, host.data(), host.size(), cudaMemcpyHostToDevice, stream));
        work_kernel<<<1, LENGTH, 0, stream>>>(values, MS);
    });
}

int main(int argc, char **argv)
{
    const std::string remedy = argc > 1 ? argv[1] : "";
    const bool fixed = argc > 2;
    CHECK(cudaMalloc(&values, VECTORS * LENGTH * sizeof(float)));
    CHECK(cudaStreamCreate(&stream));
    if (remedy == "wait")
        read_back_each_turn(fixed);
    else if (remedy == "batch")
        launch_for_each_vector(fixed);
    else if (remedy == "graph")
        launch_each_layer(fixed);
    else if (remedy == "pin")
        upload_each_turn(fixed);
    else
        return 2;
}
