// What interposers are known to break. Each scenario prints what a program can observe, so that a
// profiled run can be compared with a plain one.
#include "support.cuh"

#include <atomic>
#include <cassert>
#include <cstring>
#include <cuda_profiler_api.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

// Hangs last this long, so that a test that fails cannot leave the GPU busy.
constexpr unsigned long long HANG_NS = 10'000 * MS;

__global__ void add_one(unsigned *counter)
{
    atomicAdd(counter, 1);
}

__global__ void hang(unsigned long long ns)
{
    work_for(ns);
}

__global__ void asserts(unsigned *counter)
{
    assert(*counter == 12345);
}

static unsigned *new_counter()
{
    unsigned *counter;
    CHECK(cudaMalloc(&counter, sizeof *counter));
    CHECK(cudaMemset(counter, 0, sizeof *counter));
    add_one<<<1, 1>>>(counter);
    CHECK(cudaDeviceSynchronize());
    return counter;
}

static unsigned value_of(const unsigned *counter)
{
    unsigned value;
    CHECK(cudaMemcpy(&value, counter, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// Each graph forks to a second stream, and stays open long enough for several of our anchors.
static void capture_and_replay(unsigned *counter, cudaStreamCaptureMode mode)
{
    cudaStream_t stream = new_stream(), side = new_stream();
    cudaEvent_t event;
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    for (int round = 0; round < 50; round++) {
        cudaGraph_t graph;
        cudaGraphExec_t ready;
        CHECK(cudaStreamBeginCapture(stream, mode));
        add_one<<<1, 1, 0, stream>>>(counter);
        CHECK(cudaEventRecord(event, stream));
        CHECK(cudaStreamWaitEvent(side, event));
        add_one<<<1, 1, 0, side>>>(counter);
        usleep(round % 10 ? 1000 : 110'000);
        CHECK(cudaEventRecord(event, side));
        CHECK(cudaStreamWaitEvent(stream, event));
        CHECK(cudaStreamEndCapture(stream, &graph));
        size_t nodes;
        CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
        assert(nodes == 2);
        CHECK(cudaGraphInstantiate(&ready, graph, 0));
        CHECK(cudaGraphLaunch(ready, stream));
    }
}

static void launch_steadily(unsigned *counter, cudaStream_t stream)
{
    for (int i = 0; i < 2000; i++) {
        add_one<<<1, 1, 0, stream>>>(counter);
        CHECK(cudaGetLastError());
        usleep(200);
    }
}

static void capture()
{
    unsigned *counter = new_counter();
    for (auto mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal}) {
        std::vector<std::thread> threads;
        for (int i = 0; i < 6; i++)
            threads.emplace_back(launch_steadily, counter, new_stream());
        for (int i = 0; i < (mode == cudaStreamCaptureModeGlobal ? 1 : 4); i++)
            threads.emplace_back(capture_and_replay, counter, mode);
        for (auto &thread : threads)
            thread.join();
        CHECK(cudaDeviceSynchronize());
        printf("count %u\n", value_of(counter));
    }
}

static void many_threads()
{
    unsigned *counter = new_counter();
    for (int round = 0; round < 32; round++) {
        std::vector<std::thread> threads;
        for (int i = 0; i < 64; i++)
            threads.emplace_back([counter] {
                cudaStream_t stream = new_stream();
                for (int j = 0; j < 20; j++)
                    add_one<<<1, 1, 0, stream>>>(counter);
                CHECK(cudaStreamDestroy(stream));
            });
        for (auto &thread : threads)
            thread.join();
    }
    CHECK(cudaDeviceSynchronize());
    printf("count %u\n", value_of(counter));
}

static void reset()
{
    for (int round = 0; round < 3; round++) {
        unsigned *counter = new_counter();
        std::thread([counter] { add_one<<<1, 1, 0, cudaStreamPerThread>>>(counter); }).join();
        printf("count %u\n", value_of(counter));
        hang<<<1, 1>>>(20 * MS);
        printf("reset %d\n", cudaDeviceReset());
    }
}

static void in_child(void (*work)())
{
    fflush(stdout);
    if (!fork()) {
        work();
        fflush(stdout);
        _exit(3);
    }
    int status;
    wait(&status);
    printf("child %d\n", status);
}

static void forks()
{
    in_child([] { printf("early child %u\n", value_of(new_counter())); });
    unsigned *counter = new_counter();
    hang<<<1, 1>>>(50 * MS);
    in_child([] {
        void *memory;
        printf("late child %d\n", cudaMalloc(&memory, 4));
    });
    in_child([] { execlp("echo", "echo", "another program", nullptr); });
    add_one<<<1, 1>>>(counter);
    printf("count %u\n", value_of(counter));
}

static void errors()
{
    unsigned *counter = new_counter();
    add_one<<<1, 4096>>>(counter);
    add_one<<<1, 1>>>(counter);
    usleep(200'000);
    printf("peek %d\n", cudaPeekAtLastError());
    printf("last %d\n", cudaGetLastError());
    printf("cleared %d\n", cudaGetLastError());
    asserts<<<1, 1>>>(counter);
    printf("launch %d\n", cudaGetLastError());
    usleep(300'000);
    printf("before the wait %d\n", cudaPeekAtLastError());
    printf("wait %d\n", cudaDeviceSynchronize());
    add_one<<<1, 1>>>(counter);
    printf("next launch %d\n", cudaGetLastError());
    printf("allocation %d\n", cudaMalloc(&counter, 4));
}

static void profiler_marks()
{
    unsigned *counter = new_counter();
    for (int step = 0; step < 10; step++) {
        if (step == 3)
            CHECK(cudaProfilerStart());
        if (step == 7)
            CHECK(cudaProfilerStop());
        hang<<<1, 1>>>(5 * MS);
        value_of(counter);
    }
}

static void get_stuck(const std::string &where)
{
    unsigned *counter = new_counter();
    hang<<<1, 1>>>(US);
    CHECK(cudaDeviceSynchronize());
    hang<<<1, 1>>>(HANG_NS);
    puts("stuck");
    fflush(stdout);
    if (where == "sync")
        cudaDeviceSynchronize();
    else if (where == "free")
        cudaFree(counter);
    for (int i = 0; where == "queue" && i < 5000; i++)
        add_one<<<1, 1>>>(counter);
    value_of(counter);
}

static void leave_while_stuck(const std::string &where)
{
    std::thread(get_stuck, where).detach();
    sleep(2);
    _exit(0);
}

// Also built as a library, to be opened with RTLD_DEEPBIND.
extern "C" int run_scenario(const char *name, const char *where)
{
    const struct {
        const char *name;
        void (*run)();
    } scenarios[] = {{"capture", capture}, {"threads", many_threads}, {"reset", reset},
                     {"fork", forks},      {"errors", errors},        {"marks", profiler_marks}};
    for (const auto &scenario : scenarios) {
        if (strcmp(name, scenario.name) == 0)
            return scenario.run(), 0;
    }
    if (strcmp(name, "stuck") == 0)
        get_stuck(where);
    else if (strcmp(name, "leave") == 0)
        leave_while_stuck(where);
    return 2;
}

int main(int argc, char **argv)
{
    return run_scenario(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : "");
}
