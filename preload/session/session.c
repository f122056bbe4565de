#include "preload/session/session.h"

#include "preload/base/interposing.h"
#include "preload/base/message.h"
#include "preload/base/no_cancel.h"
#include "preload/base/notice.h"
#include "preload/base/origin.h"
#include "preload/base/settings.h"
#include "preload/buffer/call_buffer.h"
#include "preload/clocks/watch.h"
#include "preload/idle/watched.h"
#include "preload/ranges/injection.h"
#include "preload/session/bypass.h"
#include "preload/session/writer.h"
#include "preload/timing/timer.h"
#include "preload/window/window.h"
#include "preload/writer/file/descriptor.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    NOT_STARTED,
    RECORDING,
    ENDING,
    FORKED
};

READ_MOSTLY static atomic_int state;
static atomic_bool driver_has_started;
static atomic_bool child_has_spoken;

/* A forked child has no writer, and the locks that the writer held are never let go. */
static void stop_in_child(void)
{
    state = FORKED;
    notes_stop();
    contexts_abandon();
    descriptor_abandon();
    child_has_spoken = false;
    window_hold(); /* so that its calls are heard of */
}

static void start(void)
{
    int cancelling = no_cancel_begin();
    origin_note();
    settings_read();
    call_buffer_start();
    timers_start();
    pthread_atfork(NULL, NULL, stop_in_child);
    notes_start();
    window_start();
    if (settings.idle)
        watched_start();
    writer_start();
    state = RECORDING;
    if (writer_is_running() && settings_nvtx_is_taken())
        message("NVTX ranges are not recorded: " NVTX_VARIABLE " names another tool");
    no_cancel_end(cancelling);
}

#define FORKED_WORDS                                                                               \
    "process %d is not recorded: it was forked after its parent's first CUDA call; fork it "       \
    "sooner, "                                                                                     \
    "or start it afresh, as Python's 'spawn' does"

/* If its parent had started the driver, a child's calls fail, and nothing is missed. */
SELDOM void session_note_untraced_success(void)
{
    if (state != FORKED || atomic_exchange(&child_has_spoken, true))
        return;
    message(FORKED_WORDS, getpid());
    notice_send(NOTICE_UNRECORDED, FORKED_WORDS, getpid());
}

bool session_is_recording(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (state == NOT_STARTED)
        pthread_once(&once, start);
    return state == RECORDING && writer_is_running();
}

/* The pid catches children made without fork's handlers. */
bool session_is_ours(void)
{
    return (state == RECORDING || state == ENDING) && settings.pid == getpid();
}

bool session_has_started(void)
{
    return state != NOT_STARTED;
}

bool session_has_stopped(void)
{
    return state != NOT_STARTED && !writer_is_running();
}

bool session_was_forked(void)
{
    return state == FORKED;
}

/* To the sampler it is a call, or our sleep would pass for the program's. */
static void collect_all(void)
{
    int64_t exit_ns = now_ns();
    if (settings.idle)
        watched_call_began();
    for (struct context *context = all_contexts(); context; context = context->next) {
        if (!context->closed)
            writer_collect(context, exit_ns);
    }
    if (settings.idle)
        watched_call_ended(now_ns());
}

/* Runs before the driver's own exit handlers, while our events can still be read. */
static void collect_at_exit(void)
{
    if (!session_is_ours())
        return;
    contexts_stop_timing();
    collect_all();
    for (struct context *context = all_contexts(); context; context = context->next)
        context_close(context);
    timers_stop();
}

static void hand_over_own_calls(void)
{
    if (inside_hook) /* a signal handler has interrupted us */
        return;
    call_buffer_end_paused();
    call_buffer_catch_up();
}

int64_t session_mark_edge(void)
{
    if (state != RECORDING)
        return now_ns();
    hand_over_own_calls();
    if (settings.idle)
        watched_call_ended(now_ns());
    return now_ns();
}

/* Any other thread that ends the process meanwhile waits too. */
static void finish(void)
{
    hand_over_own_calls();
    if (settings.idle)
        watched_call_began();
    state = ENDING;
    notes_stop();
    writer_finish();
}

void session_end_now(void)
{
    if (!session_is_ours())
        return;
    collect_at_exit();
    finish();
}

bool session_pause_for_exec(void)
{
    if (!session_is_ours())
        return false;
    hand_over_own_calls();
    collect_all();
    writer_pause_complete();
    return true;
}

void session_resume(void)
{
    writer_resume();
}

void session_collect_before_new_exit_handlers(void)
{
    atexit(collect_at_exit);
}

void session_note_driver_started(void)
{
    if (!atomic_exchange(&driver_has_started, true))
        session_collect_before_new_exit_handlers();
}

static void finish_at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    if (session_is_ours())
        finish();
    else if (state == NOT_STARTED && getpid() == origin.pid) /* a fork may hold the loader's lock */
        bypass_check();
}

/* Unlike atexit, on_exit is not tied to this library's unloading. Registered this early, it runs
 * after every destructor, so the calls that those make are still in the trace. */
__attribute__((constructor)) static void at_load(void)
{
    real_clock_find();
    origin_note();
    injection_offer();
    watch_start();
    on_exit(finish_at_exit, NULL);
    at_quick_exit(session_end_now);
}
