/* Prints what a program can see of its own process, around each kind of call that is hooked. The
 * output must be the same with the preload and without. */
#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static void on_signal(int number)
{
    (void)number;
}

static void show_signals(void)
{
    sigset_t blocked, pending;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        const char *handler = action.sa_handler == SIG_DFL     ? "default"
                              : action.sa_handler == SIG_IGN   ? "ignored"
                              : action.sa_handler == on_signal ? "mine"
                                                               : "another's";
        printf("%d:%s,%x,%d,%d ", number, handler, (unsigned)action.sa_flags,
               sigismember(&blocked, number), sigismember(&pending, number));
    }
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("stack %d, umask %o, locale %s\n", stack.ss_flags, umask(S_IRWXO),
           setlocale(LC_ALL, NULL));
}

static void show(const char *what, long result)
{
    int error = errno;
    const char *text = dlerror();
    printf("%s = %ld, errno %d, dlerror %s\n", what, result, error, text ? text : "none");
}

/* With no error of the loader's waiting to be read, and with one. */
#define SHOW(call) (errno = EDOM, show(#call, (long)(call)))
#define SHOW_AFTER_ERROR(call) (dlopen("libabsent.so", RTLD_NOW), SHOW(call))

static void look_things_up(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *const handles[] = {driver, RTLD_DEFAULT, RTLD_NEXT, dlopen("libm.so.6", RTLD_NOW)};
    const char *const names[] = {"cuLaunchKernel",
                                 "cuGetProcAddress_v2",
                                 "cuDeviceGetName",
                                 "cuEventElapsedTime_v2",
                                 "cudaLaunchKernel",
                                 "cuAbsent",
                                 "puts",
                                 ""};
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++) {
        for (size_t j = 0; j < sizeof names / sizeof *names; j++) {
            printf("handle %zu, %s: ", i, names[j]);
            SHOW(dlsym(handles[i], names[j]) != NULL);
            SHOW_AFTER_ERROR(dlsym(handles[i], names[j]) != NULL);
        }
    }
    SHOW_AFTER_ERROR(dlclose(handles[3]));
}

static void read_clocks(void)
{
    SHOW_AFTER_ERROR(clock_gettime(CLOCK_REALTIME, &(struct timespec){0}));
    SHOW_AFTER_ERROR(clock_gettime(-1, &(struct timespec){0}));
    SHOW_AFTER_ERROR(gettimeofday(&(struct timeval){0}, NULL));
}

static void use_cuda(void)
{
    CUcontext context = NULL;
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    CUdeviceptr memory = 0;
    int64_t duration_ns = 1000;
    void *code = NULL, *arguments[] = {&duration_ns};
    /* The real cuInit uses the loader itself, so no error would outlast it. */
    SHOW(cuInit(0));
    SHOW_AFTER_ERROR(cuDevicePrimaryCtxRetain(&context, 0));
    SHOW_AFTER_ERROR(cuCtxSetCurrent(context));
    SHOW_AFTER_ERROR(cuModuleLoadData(&module, ""));
    SHOW_AFTER_ERROR(cuModuleGetFunction(&kernel, module, "_Z4workv"));
    SHOW_AFTER_ERROR(cuMemAlloc(&memory, sizeof duration_ns));
    SHOW_AFTER_ERROR(cuGetProcAddress("cuLaunchKernel", &code, 12000, 0, NULL));
    SHOW_AFTER_ERROR(cuGetProcAddress("cuAbsent", &code, 12000, 0, NULL));
    SHOW_AFTER_ERROR(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    SHOW_AFTER_ERROR(cuLaunchKernel(kernel, 0, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    SHOW_AFTER_ERROR(cuStreamQuery(NULL));
    SHOW_AFTER_ERROR(cuMemcpyDtoH(&duration_ns, memory, sizeof duration_ns));
    SHOW_AFTER_ERROR(cuCtxSynchronize());
    SHOW_AFTER_ERROR(cuMemFree(memory));
    SHOW_AFTER_ERROR(cuDevicePrimaryCtxReset(0));
}

/* Blocked only now, so a thread that was started earlier and can take it would die of it. */
static void wait_for_own_signal(void)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGTERM);
    sigprocmask(SIG_BLOCK, &only, NULL);
    kill(getpid(), SIGTERM);
    usleep(20000);
    SHOW(sigwaitinfo(&only, NULL));
}

/* Usage: observer STATUS, or observer -SIGNAL */
int main(int count, char **arguments)
{
    show("at the start", count);
    show_signals();
    sigset_t some;
    sigemptyset(&some);
    sigaddset(&some, SIGUSR2);
    sigprocmask(SIG_BLOCK, &some, NULL);
    raise(SIGUSR2);
    signal(SIGHUP, SIG_IGN);
    signal(SIGINT, on_signal);

    read_clocks();
    look_things_up();
    use_cuda();
    show_signals();
    read_clocks();
    look_things_up();
    wait_for_own_signal();
    fputs("the program's own message\n", stderr);
    fflush(stdout);
    int ending = (int)strtol(arguments[1], NULL, 10);
    return ending < 0 ? raise(-ending) : ending;
}
