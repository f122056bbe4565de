// "Whichever step I time first takes hundreds of milliseconds and the other 5, even when I swap
// them."
//
// Finding: the first step paid for one-time start-up (CUDA, the context, the module, a first
// launch). In steady state both take 5 ms.
// --swap times the steps in the other order. --fixed runs both once before timing them.
#include "support.cuh"

#include <utility>

constexpr int PIXELS = 256;

__global__ void blur_kernel(float *image)
{
    work_for(5 * MS);
    image[threadIdx.x] *= 0.5f;
}

__global__ void sharpen_kernel(float *image)
{
    work_for(5 * MS);
    image[threadIdx.x] *= 2.0f;
}

struct Step {
    const char *name;
    void (*kernel)(float *);
};

static void run(const Step &step)
{
    float *image;
    CHECK(cudaMalloc(&image, PIXELS * sizeof(float)));
    CHECK(cudaMemset(image, 0, PIXELS * sizeof(float)));
    step.kernel<<<1, PIXELS>>>(image);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(image));
}

int main(int argc, char **argv)
{
    Step steps[] = {{"blur", blur_kernel}, {"sharpen", sharpen_kernel}};
    bool fixed = false;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--fixed") == 0) {
            fixed = true;
        } else if (strcmp(argv[i], "--swap") == 0) {
            std::swap(steps[0], steps[1]);
        } else {
            fprintf(stderr, "usage: %s [--swap] [--fixed]\n", argv[0]);
            return 2;
        }
    }

    if (fixed)
        for (const Step &step : steps)
            run(step);

    for (int image = 1; image <= 4; image++) {
        for (const Step &step : steps) {
            const Stopwatch watch;
            run(step);
            printf("image %d: %-7s %7.2f ms\n", image, step.name, watch.ms());
        }
    }
}
