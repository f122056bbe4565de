// Kernels that overlap unless events come between them. Prints `took_ns NUMBER`, which is 0 if this
// GPU cannot run the scenario.
#include "support.cuh"

constexpr int STREAMS = 16;
constexpr int DEPENDENT_LAUNCHES = 2000;

__global__ void work(unsigned long long duration_ns)
{
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    work_for(duration_ns);
}

static void many_streams(cudaStream_t *streams)
{
    for (int i = 0; i < 10 * STREAMS; i++)
        work<<<1, 1, 0, streams[i % STREAMS]>>>(2 * MS);
}

static void dependent(cudaStream_t *streams)
{
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {1, 1, 0, streams[0], &overlap, 1};
    for (int i = 0; i < DEPENDENT_LAUNCHES; i++)
        CHECK(cudaLaunchKernelEx(&config, work, 50 * US));
}

int main(int argc, char **argv)
{
    const bool is_dependent = argc == 2 && strcmp(argv[1], "dependent") == 0;
    if (!is_dependent && (argc != 2 || strcmp(argv[1], "many_streams") != 0)) {
        fprintf(stderr, "usage: %s many_streams|dependent\n", argv[0]);
        return 2;
    }
    int major = 0;
    CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    if (is_dependent && major < 9) {
        puts("took_ns 0");
        return 0;
    }
    cudaStream_t streams[STREAMS];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    work<<<1, 1>>>(0);
    CHECK(cudaDeviceSynchronize());

    Stopwatch stopwatch;
    (is_dependent ? dependent : many_streams)(streams);
    CHECK(cudaDeviceSynchronize());
    printf("took_ns %.0f\n", stopwatch.ms() * MS);
}
