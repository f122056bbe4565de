/* An allocator that calls dlsym and reads the clock while it starts, before any constructor, and
 * aborts if that allocates or waits in pthread_once. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static bool is_starting;
static void *(*next_malloc)(size_t), *(*next_calloc)(size_t, size_t);
static int (*next_once)(pthread_once_t *, void (*)(void));

static void start(void)
{
    if (is_starting)
        abort();
    if (next_malloc)
        return;
    is_starting = true;
    clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
    next_once = (int (*)(pthread_once_t *, void (*)(void)))dlsym(RTLD_NEXT, "pthread_once");
    next_calloc = (void *(*)(size_t, size_t))dlsym(RTLD_NEXT, "calloc");
    next_malloc = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    is_starting = false;
    static const char said[] = "allocator ";
    if (write(STDOUT_FILENO, said, sizeof said - 1) < 0)
        abort();
}

void *malloc(size_t bytes)
{
    start();
    return next_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    start();
    return next_calloc(count, bytes);
}

int pthread_once(pthread_once_t *once, void (*function)(void))
{
    start();
    return next_once(once, function);
}

/* Preloaded last, this runs before the profiler's constructor. */
__attribute__((constructor)) static void allocate_early(void)
{
    start();
}
