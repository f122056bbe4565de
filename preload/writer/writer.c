#include "preload/writer/writer.h"

#include "preload/base/message.h"
#include "preload/buffer/notes.h"
#include "preload/gpu/contexts.h"
#include "preload/hooks/forward.h"
#include "preload/writer/csv.h"
#include "preload/writer/meta_rows.h"
#include "preload/writer/replay.h"
#include "preload/writer/summary.h"
#include "preload/writer/trace_file.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Those who wait for the writer look this often. It happens only at exit and at a context's end. */
#define WAITER_SLEEP_NS (200 * US)

READ_MOSTLY static atomic_bool running;
static _Atomic int64_t replayed_until_ns;
static atomic_bool exiting;

/* A process whose main thread called pthread_exit lives until its last thread ends, which must not
 * be left to us. Asked without opening a file, which would take a descriptor from the program. */
static bool is_last_thread(void)
{
    const nlink_t dots_main_and_us = 4;
    char target = 0;
    struct stat tasks;
    return readlink("/proc/self/exe", &target, 1) < 0 && errno == ENOENT &&
           stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == dots_main_and_us;
}

/* False if the file could not be written. */
static bool write_until_exit(void)
{
    int64_t flushed_ns = 0;
    while (!exiting) {
        int64_t horizon_ns = now_ns() - REPLAY_LAG_NS;
        bool busy = replay_until(horizon_ns);
        replayed_until_ns = horizon_ns;
        if (horizon_ns - flushed_ns >= FLUSH_EVERY_NS) {
            if (!trace_file_flush())
                return false;
            flushed_ns = horizon_ns;
            if (!busy && is_last_thread())
                break;
        }
        sleep_ns(busy ? WRITER_BUSY_SLEEP_NS : WRITER_IDLE_SLEEP_NS);
    }
    return true;
}

static void complete_file(void)
{
    /* The driver may have shut down by now. */
    for (struct context *context = all_contexts(); context; context = context->next)
        context_close(context);
    notes_claim_held();
    int64_t end_ns = now_ns();
    replay_until(end_ns);
    replay_abandon(end_ns);
    meta_write_closing(end_ns);
    if (trace_file_flush())
        summary_print();
}

static void *run_writer(void *unused)
{
    (void)unused;
    inside_hook = true;
    pthread_setname_np(pthread_self(), "syncprof");
    if (write_until_exit())
        complete_file();
    running = false;
    return NULL;
}

bool writer_start(void)
{
    csv_header();
    meta_write_opening();
    /* The thread inherits this mask, so the program's signals are never delivered to it. */
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    running = true;
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run_writer, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error) {
        running = false;
        message("cannot start a thread: %s; the program runs without profiling", strerror(error));
        return false;
    }
    pthread_detach(thread);
    return true;
}

bool writer_is_running(void)
{
    return running;
}

static bool wait_a_little(int64_t since_ns)
{
    sleep_ns(WAITER_SLEEP_NS);
    return running && now_ns() - since_ns < COLLECT_DEADLINE_NS;
}

int64_t writer_collect(const struct context *context, int64_t since_ns)
{
    while (replayed_until_ns < since_ns && wait_a_little(since_ns))
        continue;
    bool work_was_running = context->unread_operations || context->last_end_ns > since_ns;
    while (context->unread_operations && wait_a_little(since_ns))
        continue;
    return work_was_running ? now_ns() - since_ns : 0;
}

void writer_finish(void)
{
    int64_t exit_ns = now_ns();
    exiting = true;
    while (running && now_ns() - exit_ns < FINISH_DEADLINE_NS)
        sleep_ns(WAITER_SLEEP_NS);
    if (running)
        message("gave up waiting for %s to be written; it is cut short", trace_file_name());
}
