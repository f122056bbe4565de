#include "preload/session.h"

#include "preload/base/message.h"
#include "preload/base/origin.h"
#include "preload/base/settings.h"
#include "preload/buffer/call_buffer.h"
#include "preload/buffer/notes.h"
#include "preload/clocks/watch.h"
#include "preload/gpu/contexts.h"
#include "preload/hooks/polling.h"
#include "preload/ranges/injection.h"
#include "preload/writer/trace_file.h"
#include "preload/writer/writer.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    NOT_STARTED,
    RECORDING,
    OFF
};

READ_MOSTLY static atomic_int state;
static pid_t recording_pid;

/* A forked child has no writer, and cannot use the CUDA state that it inherited either. */
static void stop_in_child(void)
{
    state = OFF;
    notes_stop();
    contexts_abandon();
    trace_file_abandon();
}

static void start(void)
{
    origin_note();
    settings_read();
    call_buffer_start();
    contexts_start();
    recording_pid = getpid();
    pthread_atfork(NULL, NULL, stop_in_child);
    notes_start();
    state = trace_file_open() && writer_start() ? RECORDING : OFF;
    if (state == OFF)
        notes_stop();
    else if (injection_is_taken())
        message("NVTX ranges are not recorded: " NVTX_VARIABLE " names another tool");
}

bool session_is_recording(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (state == NOT_STARTED)
        pthread_once(&once, start);
    return state == RECORDING && writer_is_running();
}

/* The pid catches children made without fork's handlers. */
static bool is_ours_to_end(void)
{
    return state == RECORDING && recording_pid == getpid();
}

/* Runs before the driver's own exit handlers, while our events can still be read. */
static void collect_at_exit(void)
{
    if (!is_ours_to_end())
        return;
    contexts_stop_timing();
    int64_t exit_ns = now_ns();
    for (struct context *context = all_contexts(); context; context = context->next) {
        if (context->gone)
            continue;
        writer_collect(context, exit_ns);
        context_close(context);
    }
}

void session_note_driver_started(void)
{
    static atomic_flag registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&registered))
        atexit(collect_at_exit);
}

static void finish_at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    if (!is_ours_to_end())
        return;
    polling_end();
    call_buffer_catch_up();
    state = OFF;
    notes_stop();
    writer_finish();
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
}
