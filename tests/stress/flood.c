/* flood LAUNCHES_A_SECOND MILLISECONDS
 *
 * Launches on the instant driver at a steady pace, for rows of about 200 bytes. */
#include "preload/base/clock.h"
#include "tests/fake/instant.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNELS 64

int main(int count, char **arguments)
{
    if (count != 3)
        errx(2, "usage: flood LAUNCHES_A_SECOND MILLISECONDS");
    long launches_a_ms = strtol(arguments[1], NULL, 10) / 1000;
    long milliseconds = strtol(arguments[2], NULL, 10);
    static char kernels[KERNELS][128];
    for (int i = 0; i < KERNELS; i++)
        snprintf(kernels[i], sizeof kernels[i],
                 "app_vectorized_elementwise_kernel_%d_for_contiguous_tensors_with_functor_%d",
                 i % 4, i * 7919);
    void *context = NULL;
    void *stream = NULL;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuStreamCreate(&stream, 1);
    uint32_t chance = 1;
    int64_t began_ns = now_ns();
    for (long ms = 1; ms <= milliseconds; ms++) {
        for (long i = 0; i < launches_a_ms; i++) {
            chance = chance * 1664525 + 1013904223;
            unsigned kernel = (chance >> 16) % KERNELS;
            cuLaunchKernel(kernels[kernel], 1 + kernel * 33, 1, 1, 128, 1, 1, 0, stream, NULL,
                           NULL);
        }
        int64_t early_ns = began_ns + ms * MS - now_ns();
        if (early_ns > 0)
            sleep_ns(early_ns);
    }
    return 0;
}
