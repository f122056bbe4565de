/* Correct programs that an interposer can crash or hang. Usage: unusual_callers MODE PLUGIN */
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define CHECK(call)                                                                                \
    if (call)                                                                                      \
    abort()
#define FIBER_STACK_BYTES (1 << 20)

static void synchronize(void)
{
    CHECK(cuCtxSynchronize());
}

/* Nothing may be read above the call's frame, since the stack ends there. */
static void on_a_fiber(void)
{
    static ucontext_t caller;
    static ucontext_t fiber;
    char *stack =
        mmap(NULL, (size_t)2 * FIBER_STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(stack, FIBER_STACK_BYTES, PROT_READ | PROT_WRITE) || getcontext(&fiber));
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = FIBER_STACK_BYTES};
    fiber.uc_link = &caller;
    makecontext(&fiber, synchronize, 0);
    CHECK(swapcontext(&caller, &fiber));
}

static sem_t plugin_waiting, program_done;

void wait_for_program(void);
void wait_for_program(void)
{
    CHECK(sem_post(&plugin_waiting) || sem_wait(&program_done));
}

static void *load_plugin(void *path)
{
    CHECK(!dlopen(path, RTLD_NOW));
    return NULL;
}

/* Functions and a kernel that are new to the profiler, while the loader's lock is taken. */
static void while_the_loader_is_busy(char *plugin)
{
    pthread_t loader;
    CHECK(sem_init(&plugin_waiting, 0, 0) || sem_init(&program_done, 0, 0));
    CHECK(pthread_create(&loader, NULL, load_plugin, plugin) || sem_wait(&plugin_waiting));
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    int64_t duration_ns = 1000;
    CHECK(cuModuleLoadData(&module, "") || cuModuleGetFunction(&kernel, module, "_Z4workv"));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&duration_ns}, NULL));
    synchronize();
    CHECK(sem_post(&program_done) || pthread_join(loader, NULL));
}

int main(int count, char **arguments)
{
    CUcontext context = NULL;
    CHECK(count != 3 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) ||
          cuCtxSetCurrent(context));
    if (strcmp(arguments[1], "fiber") == 0) {
        on_a_fiber();
    } else if (strcmp(arguments[1], "loader_busy") == 0) {
        while_the_loader_is_busy(arguments[2]);
    } else {
        synchronize();
        pthread_exit(NULL);
    }
    return 0;
}
