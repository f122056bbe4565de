/* A small CUDA program, which notes each step before it takes it. It reaches the driver as cudart
 * does, through dlopen and cuGetProcAddress, since the command must start where there is none. */
#include "analysis/doctor/probe.h"

#include "analysis/doctor/tuning.h"
#include "format/cupti_library.h"
#include "format/known_version.h"
#include "format/spin_kernel.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Drivers of CUDA 11.3 were the first with cuGetProcAddress. */
#define RESOLVER_VERSION 11030

/* The preload calibrates with the same kernel, so ours needs another name to be timed. */
#define KERNEL_NAME "syncprof_self_test"
_Static_assert(sizeof SPIN_KERNEL_NAME == sizeof KERNEL_NAME, "one is written over the other");

static char kernel_ptx[] = {
#include "spin_kernel.ptx.inc"
    0};

static struct probe_facts *facts;
static void *driver;

#define NOTE(member, text) snprintf(facts->member, sizeof facts->member, "%s", text)

static void *or_stop(void *found)
{
    if (found)
        return found;
    const char *why = dlerror();
    NOTE(error_text, why ? why : "the loader gave no reason");
    exit(EXIT_FAILURE);
}

static void *enter(const char *function)
{
    NOTE(step, function);
    return or_stop(dlsym(driver, function));
}

static void must(int error)
{
    if (!error)
        return;
    facts->error = error;
    int (*describe)(int, const char **) =
        (int (*)(int, const char **))dlsym(driver, "cuGetErrorString");
    const char *text = NULL;
    if (describe && describe(error, &text) == 0 && text)
        NOTE(error_text, text);
    exit(EXIT_FAILURE);
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type */
#define CALL(function, parameters, ...) ((int(*) parameters)enter(#function))(__VA_ARGS__)

static void look_for_preload(void)
{
    facts->is_preloaded = dlopen(LIBRARY_SONAME, RTLD_LAZY | RTLD_NOLOAD);
}

static void load_driver(void)
{
    NOTE(step, "loading " DRIVER_SONAME);
    driver = or_stop(dlopen(DRIVER_SONAME, RTLD_NOW));
    struct link_map *module = NULL;
    if (dlinfo(driver, RTLD_DI_LINKMAP, &module) == 0)
        NOTE(driver_path, module->l_name);
    must(CALL(cuDriverGetVersion, (int *), &facts->driver_version));
}

static void initialize(void)
{
    must(CALL(cuInit, (unsigned), 0));
}

static void list_devices(void)
{
    must(CALL(cuDeviceGetCount, (int *), &facts->device_count));
    if (facts->device_count)
        must(CALL(cuDeviceGetName, (char *, int, int), facts->device_name,
                  sizeof facts->device_name, 0));
}

static void launch_kernels(void *module)
{
    void *kernel = NULL;
    int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  void *, void **, void **) = NULL;
    must(CALL(cuModuleGetFunction, (void **, void *, const char *), &kernel, module, KERNEL_NAME));
    must(CALL(cuGetProcAddress, (const char *, void *, int, uint64_t), "cuLaunchKernel", &launch,
              RESOLVER_VERSION, 0));
    NOTE(step, "cuLaunchKernel");
    int64_t spin_ns = SELF_TEST_KERNEL_NS;
    for (int i = 0; i < SELF_TEST_LAUNCHES; i++)
        must(launch(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&spin_ns}, NULL));
}

static void work(void)
{
    void *context = NULL, *module = NULL;
    must(CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0));
    must(CALL(cuCtxSetCurrent, (void *), context));
    memcpy(or_stop(strstr(kernel_ptx, SPIN_KERNEL_NAME)), KERNEL_NAME, sizeof KERNEL_NAME - 1);
    facts->cannot_compile = CALL(cuModuleLoadData, (void **, const void *), &module, kernel_ptx);
    if (!facts->cannot_compile)
        launch_kernels(module);
    must(CALL(cuStreamSynchronize, (void *), NULL));
}

static bool try_cupti(const char *path, void *unused)
{
    (void)unused;
    *facts->error_text = '\0';
    void *library = dlopen(path, RTLD_NOW);
    int (*get_version)(unsigned *) =
        library ? (int (*)(unsigned *))dlsym(library, "cuptiGetVersion") : NULL;
    struct link_map *module = NULL;
    if (!get_version || dlinfo(library, RTLD_DI_LINKMAP, &module) != 0) {
        const char *why = dlerror();
        NOTE(error_text, why ? why : path);
        return false;
    }
    NOTE(cupti_path, module->l_name);
    if (get_version(&facts->cupti_version) != 0)
        facts->cupti_version = 0;
    return cupti_version_is_known(facts->cupti_version);
}

static void seek_cupti(void)
{
    int major = facts->driver_version ? CUDA_MAJOR(facts->driver_version) : NEWEST_CUPTI_MAJOR;
    cupti_find(*facts->packages ? facts->packages : NULL, major, try_cupti, NULL);
    facts->done = STAGE_CUPTI;
}

void probe_serve(void)
{
    static void (*const stages[])(void) = {
        [STAGE_START] = look_for_preload, [STAGE_LOAD] = load_driver, [STAGE_INIT] = initialize,
        [STAGE_DEVICES] = list_devices,   [STAGE_WORK] = work,
    };
    /* The seal tells our parent's memory from a file of the user's. */
    if (fcntl(STDIN_FILENO, F_GET_SEALS) != F_SEAL_SHRINK)
        return;
    facts = mmap(NULL, sizeof *facts, PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
    if (facts == MAP_FAILED)
        return;
    if (facts->goal == STAGE_CUPTI)
        seek_cupti();
    for (; facts->done < facts->goal && facts->done < STAGE_WORK; facts->done++)
        stages[facts->done + 1]();
    NOTE(step, "exit");
    exit(EXIT_SUCCESS);
}
