#include "preload/clocks/watch.h"

#include "preload/base/interposing.h"
#include "preload/base/loader.h"
#include "preload/base/settings.h"
#include "preload/base/tuning.h"
#include "preload/clocks/python_time.h"
#include "preload/clocks/readings.h"
#include "preload/sites/modules.h"
#include "preload/sites/site.h"
#include "preload/window/window.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

READ_MOSTLY volatile bool clocks_are_watched;

/* Native reads are passed over:
 * - behind another clock_gettime, which hides who read. If it is a sanitizer's, that also reads the
 *   clock itself, where nothing that it intercepts may be called;
 * - under TSan, which sees our calls of memcpy but not the atomics that order them;
 * - in a forked child that would need the loader's lock, which a vanished thread may hold. */
READ_MOSTLY static bool skips_native_reads;

/* The places where copies of cudart looked the driver up. */
static _Atomic uintptr_t runtimes[MAX_STATIC_RUNTIMES];

static _Thread_local struct {
    bool is_reading;
    const char *clock;
} python;

static void skip_native_reads(void)
{
    skips_native_reads = true;
}

void watch_start(void)
{
    if (!settings_ask_for_clocks())
        return;
    int saved_errno = errno;
    /* As the program sees it: with -Bsymbolic, RTLD_DEFAULT would always find ours first. */
    void *program = loader_hold(NULL);
    skips_native_reads = !loader_is_ours(loader_find(program, "clock_gettime", NULL)) ||
                         loader_find(program, "__tsan_init", NULL);
    readings_prepare();
    const void *python_code = loader_find(RTLD_DEFAULT, "Py_IsInitialized", NULL);
    site_prepare_for_clocks(python_code);
    if (python_code)
        python_time_wrap(python_code);
    if (!loader_has_lock_free_search())
        pthread_atfork(NULL, NULL, skip_native_reads);
    clocks_are_watched = true;
    errno = saved_errno;
}

/* NULL for a clock of CPU time. */
static const char *wall_clock_name(clockid_t clock)
{
    static const char *const names[] = {
        [CLOCK_REALTIME] = "realtime",
        [CLOCK_MONOTONIC] = "monotonic",
        [CLOCK_MONOTONIC_RAW] = "monotonic_raw",
        [CLOCK_REALTIME_COARSE] = "realtime_coarse",
        [CLOCK_MONOTONIC_COARSE] = "monotonic_coarse",
        [CLOCK_BOOTTIME] = "boottime",
        [CLOCK_TAI] = "tai",
    };
    return (size_t)clock < sizeof names / sizeof *names ? names[clock] : NULL;
}

void watch_note_runtime(const void *caller)
{
    for (int i = 0; i < MAX_STATIC_RUNTIMES; i++) {
        uintptr_t known = 0;
        if (atomic_compare_exchange_strong(&runtimes[i], &known, (uintptr_t)caller) ||
            known == (uintptr_t)caller)
            return;
    }
}

/* A static cudart is part of the user's module, and may have no symbols. But it reads only the raw
 * clock, from code that follows its lookup of the driver, and the user's is linked ahead of it. */
static bool is_static_runtime(clockid_t clock, const void *caller)
{
    for (int i = 0; clock == CLOCK_MONOTONIC_RAW && i < MAX_STATIC_RUNTIMES && runtimes[i]; i++) {
        if ((uintptr_t)caller - runtimes[i] < STATIC_RUNTIME_BYTES)
            return true;
    }
    return false;
}

/* libc calls its own clock directly, so a read by the language's libraries is by C++'s. */
static bool is_by_chrono(const void *caller)
{
    const struct module *module = module_at((uintptr_t)caller - 1);
    return module && module->owner == MODULE_LANGUAGE;
}

static bool may_record(const char *clock)
{
    return clock && !inside_hook && notes_phase != NOTES_OVER && window_is_open();
}

void watch_read(const char *api, clockid_t clock, int64_t time_ns, const void *caller)
{
    struct clock_read read = {.clock = wall_clock_name(clock)};
    if (python.is_reading) {
        python.clock = read.clock;
        return;
    }
    if (!may_record(read.clock) || skips_native_reads || is_static_runtime(clock, caller))
        return;
    int saved_errno = errno;
    time_ns = time_ns == UNKNOWN_NS ? now_ns() : time_ns;
    if (site_of_native_clock(caller, &read.site) == READER_USER) {
        read.api = is_by_chrono(caller) ? "std::chrono" : api;
        readings_add(read, time_ns);
    }
    errno = saved_errno;
}

void watch_enter_python(void)
{
    python.clock = NULL;
    python.is_reading = true;
}

void watch_leave_python(const char *api)
{
    python.is_reading = false;
    struct clock_read read = {.api = api, .clock = python.clock};
    if (!may_record(read.clock))
        return;
    int saved_errno = errno;
    int64_t time_ns = now_ns();
    enum timeit_read timeit = NOT_TIMEIT;
    read.site = site_of_python_clock(&timeit);
    if (timeit != NOT_TIMEIT) {
        read.api = "timeit";
        read.edge = timeit == TIMEIT_START ? EDGE_START : EDGE_STOP;
    }
    if (read.site)
        readings_add(read, time_ns);
    errno = saved_errno;
}
