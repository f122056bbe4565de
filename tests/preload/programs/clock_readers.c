/* Reads clocks in the way that its argument names. Exits 0 if they behaved as they should. */
#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SIGNALS 2000

extern long seconds_at_load;
long library_seconds(void);

static atomic_int handled;

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void read_clock(clockid_t clock)
{
    struct timespec time;
    errno = EDOM;
    require(clock_gettime(clock, &time) == 0 && errno == EDOM);
}

static void start_cuda(void)
{
    CUcontext context = NULL;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
}

static void each_kind(void)
{
    struct timespec time;
    struct timeval day;
    read_clock(CLOCK_MONOTONIC);
    start_cuda();
    require(gettimeofday(&day, NULL) == 0 && day.tv_sec > 0);
    read_clock(CLOCK_MONOTONIC_RAW);
    read_clock(CLOCK_PROCESS_CPUTIME_ID);
    read_clock(CLOCK_THREAD_CPUTIME_ID);
    require(clock_gettime(12345, &time) == -1 && errno == EINVAL);
    printf("%ld %ld\n", seconds_at_load, library_seconds());
}

static void chrono(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_NOW);
    if (!library)
        exit(77);
    long (*now)(void) = (long (*)(void))dlsym(library, "_ZNSt6chrono3_V212system_clock3nowEv");
    start_cuda();
    require(now() > 0);
}

/* As a static cudart does: it looks the driver up, and its code further on reads the raw clock. */
static void like_static_runtime(void)
{
    struct timespec time;
    require(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
    require(clock_gettime(CLOCK_MONOTONIC_RAW, &time) == 0);
    require(clock_gettime(CLOCK_MONOTONIC, &time) == 0);
    start_cuda();
}

static void on_signal(int number)
{
    (void)number;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    handled++;
}

static void in_signal_handlers(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    start_cuda();
    int syncs = 0;
    for (; handled < SIGNALS && syncs < 20000; syncs++) {
        for (int i = 0; i < 100; i++)
            read_clock(CLOCK_MONOTONIC);
        cuCtxSynchronize();
    }
    printf("%d\n", syncs);
}

static void *read_some(void *unused)
{
    for (int i = 0; i < 10; i++)
        read_clock(CLOCK_MONOTONIC);
    return unused;
}

/* More threads than there is room for, if each left its last reads behind. */
static void short_lived_threads(void)
{
    for (int i = 0; i < 17000; i++) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, read_some, NULL) == 0);
        pthread_join(thread, NULL);
    }
    read_clock(CLOCK_REALTIME);
    start_cuda();
}

static void in_children(void)
{
    int status = 0;
    read_clock(CLOCK_REALTIME);
    for (int generation = 0; generation < 2; generation++) {
        if (fork()) {
            require(wait(&status) > 0 && status == 0);
            return;
        }
        if (generation == 0)
            start_cuda();
        read_clock(CLOCK_MONOTONIC);
    }
}

static sem_t loader_is_locked, has_read;

static int wait_for_read(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    sem_post(&loader_is_locked);
    sem_wait(&has_read);
    return 1;
}

static void *hold_loader(void *unused)
{
    dl_iterate_phdr(wait_for_read, NULL);
    return unused;
}

/* As when an allocator reads the clock under a lock that a dlclose is waiting for. */
static void beside_locked_loader(void)
{
    pthread_t thread;
    int status = 0;
    require(sem_init(&loader_is_locked, 0, 0) == 0 && sem_init(&has_read, 0, 0) == 0);
    require(pthread_create(&thread, NULL, hold_loader, NULL) == 0);
    sem_wait(&loader_is_locked);
    pid_t child = fork();
    alarm(60); /* ends a deadlock */
    read_clock(CLOCK_REALTIME);
    library_seconds();
    if (!child)
        _exit(0);
    require(wait(&status) == child && status == 0);
    sem_post(&has_read);
    pthread_join(thread, NULL);
    start_cuda();
}

static void on_crash(int number)
{
    (void)number;
    read_clock(CLOCK_REALTIME);
    start_cuda();
    exit(0);
}

static void after_wild_jump(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_crash}, NULL);
    void (*volatile nowhere)(void) = (void (*)(void))0x1000;
    nowhere();
}

static void without_cuda(void)
{
    read_some(NULL);
}

int main(int count, char **words)
{
#define WAY(function)                                                                              \
    if (count == 2 && strcmp(words[1], #function) == 0)                                            \
    return function(), 0
    WAY(each_kind);
    WAY(chrono);
    WAY(like_static_runtime);
    WAY(in_signal_handlers);
    WAY(short_lived_threads);
    WAY(in_children);
    WAY(beside_locked_loader);
    WAY(after_wild_jump);
    WAY(without_cuda);
    return 2;
}
