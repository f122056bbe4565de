/* planted_fault address|undefined|thread
 *
 * Hands the preload a launch configuration that it cannot read without a fault of that kind. This
 * program is never instrumented, and the fake driver is told not to look. So a report can come only
 * from the preload's own code. */
#include <cuda.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* See tests/fake/entry_points.c. */
extern char echo_wanted[64];
extern const void *echo_first;

static atomic_bool is_cleared;

/* TSan sees the memset, but not the flag that orders it. */
static void *clear(void *config)
{
    void *(*volatile library_memset)(void *, int, size_t) = memset;
    library_memset(config, 0, sizeof(CUlaunchConfig));
    is_cleared = true;
    return NULL;
}

static void launch(const void *config)
{
    strcpy(echo_wanted,
           "cuLaunchKernelEx"); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    echo_first = config;
    cuLaunchKernelEx(config, NULL, NULL, NULL);
}

int main(int count, char **arguments)
{
    static CUlaunchConfig configs[2];
    const char *kind = count == 2 ? arguments[1] : "";
    pthread_t thread;
    cuInit(0);
    if (strcmp(kind, "address") == 0) {
        void *too_short = calloc(1, sizeof(CUlaunchConfig) / 2);
        launch(too_short);
        free(too_short);
    } else if (strcmp(kind, "undefined") == 0) {
        launch((char *)configs + 1);
    } else if (strcmp(kind, "thread") == 0 && pthread_create(&thread, NULL, clear, configs) == 0) {
        while (!is_cleared)
            sched_yield();
        launch(configs);
        pthread_join(thread, NULL);
    } else {
        errx(2, "usage: planted_fault address|undefined|thread");
    }
    return 0;
}
