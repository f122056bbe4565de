/* victim SEED THREADS [SIGNAL AFTER_NS]
 *
 * Makes random calls, pauses and long kernels until it is killed. Before each call it prints
 * `TID TIME_NS API SIZE`, and it prints `0 TIME_NS start 0` first. With a signal it needs one
 * thread and the virtual clock, keeps the writer in step, and is killed that long after its start.
 */
#include "preload/base/clock.h"
#include "tests/fake/virtual_clock.h"
#include "tests/stress/caller.h"

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* So that some kills come before the first call. */
#define PRELUDE_NS (5 * MS)
/* Both well past the age at which a call gets its pending row. */
#define LONGEST_KERNEL_NS (1500 * MS)
#define LONGEST_PAUSE_NS (400 * MS)

static void print_call(struct caller *caller, const struct call_facts *call)
{
    (void)caller;
    printf("%ld %" PRId64 " %s %" PRIu64 "\n", syscall(SYS_gettid), now_ns(), api_names[call->api],
           call->size);
}

static struct caller new_caller(uint64_t seed)
{
    struct caller caller = {.longest_kernel_ns = LONGEST_KERNEL_NS, .note = print_call};
    caller_seed(&caller, seed);
    return caller;
}

_Noreturn static void *call_for_ever(void *seed)
{
    struct caller caller = new_caller((uintptr_t)seed);
    caller_enter(&caller, NULL);
    for (;;) {
        caller_act(&caller);
        if (!caller_random_below(&caller, 4))
            sleep_ns(caller_random_below(
                &caller, caller_random_below(&caller, 100) ? MS : LONGEST_PAUSE_NS));
    }
}

int main(int count, char **arguments)
{
    bool in_step = count == 5 && virtual_clock_signal_at;
    if (count != 3 && !in_step)
        errx(2, "usage: victim SEED THREADS [SIGNAL AFTER_NS]");
    setvbuf(stdout, NULL, _IOLBF, 0);
    int64_t start_ns = now_ns();
    printf("0 %" PRId64 " start 0\n", start_ns);
    if (in_step)
        virtual_clock_signal_at(start_ns + strtoll(arguments[4], NULL, 10),
                                (int)strtol(arguments[3], NULL, 10));
    sleep_ns(PRELUDE_NS);

    struct caller first = new_caller(strtoull(arguments[1], NULL, 10));
    caller_start_cuda(&first);
    if (in_step)
        virtual_clock_keep_step(1);
    caller_make_shared_places(&first);
    for (long left = strtol(arguments[2], NULL, 10);;) {
        void *seed = (void *)(uintptr_t)caller_random_below(&first, UINT32_MAX);
        pthread_t thread;
        if (--left <= 0)
            call_for_ever(seed);
        if (pthread_create(&thread, NULL, call_for_ever, seed))
            errx(1, "cannot start a thread");
    }
}
