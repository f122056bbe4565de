// Kernels that overlap unless events come between them. Prints `took_ns NUMBER`, the median of its
// steps, which is 0 if this GPU cannot run the scenario.
#include "support.cuh"

#include <algorithm>
#include <vector>

constexpr int STREAMS = 16;
constexpr int DEPENDENT_LAUNCHES = 2000;

__global__ void work(unsigned long long duration_ns)
{
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    work_for(duration_ns);
}

// As a library's kernel does, it waits for the one before it first.
__global__ void patient_work(unsigned long long duration_ns)
{
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    work_for(duration_ns);
}

__global__ void plain_work(unsigned long long duration_ns)
{
    work_for(duration_ns);
}

static void launch_dependent(void (*kernel)(unsigned long long), unsigned long long duration_ns,
                             cudaStream_t stream)
{
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {1, 1, 0, stream, &overlap, 1};
    CHECK(cudaLaunchKernelEx(&config, kernel, duration_ns));
}

template <int BUSY> static void side_by_side(cudaStream_t *streams)
{
    for (int i = 0; i < 10 * BUSY; i++)
        work<<<1, 1, 0, streams[i % BUSY]>>>(2 * MS);
}

static void dependent(cudaStream_t *streams)
{
    for (int i = 0; i < DEPENDENT_LAUNCHES; i++)
        launch_dependent(work, 50 * US, streams[0]);
}

static void short_chains(cudaStream_t *streams)
{
    for (int chain = 0; chain < 50; chain++) {
        work<<<1, 1, 0, streams[0]>>>(100 * US);
        for (int i = 0; i < 3; i++)
            launch_dependent(work, 100 * US, streams[0]);
        plain_work<<<1, 1, 0, streams[0]>>>(100 * US);
    }
}

static void patient_chain(cudaStream_t *streams)
{
    for (int i = 0; i < 100; i++)
        launch_dependent(patient_work, 100 * US, streams[0]);
}

static const struct Scenario {
    const char *name;
    void (*step)(cudaStream_t *streams);
    bool is_dependent;
} scenarios[] = {
    {"many_streams", side_by_side<STREAMS>, false},
    {"few_streams", side_by_side<4>, false},
    {"dependent", dependent, true},
    {"short_chains", short_chains, true},
    {"patient_chain", patient_chain, true},
};

int main(int argc, char **argv)
{
    const Scenario *scenario = nullptr;
    for (const Scenario &each : scenarios)
        scenario = argc > 1 && strcmp(argv[1], each.name) == 0 ? &each : scenario;
    const int steps = argc == 3 ? atoi(argv[2]) : 1;
    if (!scenario || argc > 3 || steps < 1) {
        fprintf(stderr, "usage: %s SCENARIO [STEPS]\n", argv[0]);
        return 2;
    }
    int major = 0;
    CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    if (scenario->is_dependent && major < 9) {
        puts("took_ns 0");
        return 0;
    }
    cudaStream_t streams[STREAMS];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    work<<<1, 1>>>(0);
    CHECK(cudaDeviceSynchronize());

    std::vector<double> steps_ms(steps);
    for (double &step_ms : steps_ms) {
        Stopwatch stopwatch;
        scenario->step(streams);
        CHECK(cudaDeviceSynchronize());
        step_ms = stopwatch.ms();
    }
    std::sort(steps_ms.begin(), steps_ms.end());
    printf("took_ns %.0f\n", steps_ms[steps / 2] * MS);
}
