#include "preload/session/writer.h"

#include "preload/base/interposing.h"
#include "preload/base/io_thread.h"
#include "preload/base/message.h"
#include "preload/base/no_cancel.h"
#include "preload/base/notice.h"
#include "preload/base/own_thread.h"
#include "preload/base/settings.h"
#include "preload/gpu/contexts.h"
#include "preload/idle/sampler.h"
#include "preload/session/blocks.h"
#include "preload/session/doorbell.h"
#include "preload/waits/sweep.h"
#include "preload/window/window.h"
#include "preload/writer/csv.h"
#include "preload/writer/file/block_files.h"
#include "preload/writer/file/descriptor.h"
#include "preload/writer/file/trace_file.h"
#include "preload/writer/losses.h"
#include "preload/writer/meta_rows.h"
#include "preload/writer/recording.h"
#include "preload/writer/rows.h"
#include "preload/writer/summary.h"

/* Those who wait for the writer look this often. It happens only at exit and at a context's end. */
#define WAITER_SLEEP_NS (200 * US)
#define OUR_THREADS 2

READ_MOSTLY static atomic_bool running;
static sem_t file_opened;
static _Atomic int64_t swept_until_ns;
static atomic_uint collectors;
static atomic_bool exiting, ended_by_stand_in;
/* All is written, though an old part may yet have to be deleted. */
static atomic_bool is_closing;

static _Atomic enum pause {
    NOT_PAUSED,
    PAUSE_WANTED,
    PAUSED
} pause_state;

static struct sweep_pass sweep_with_blocks(int64_t until_ns, bool is_urgent)
{
    bool is_awaited = blocks_take_in();
    struct sweep_pass pass = sweep_until(until_ns, is_urgent || is_awaited);
    blocks_complete(pass.reached_ns);
    pass.is_busy |= is_awaited;
    return pass;
}

static void flush_files(void)
{
    trace_file_flush();
    block_files_flush();
}

static void write_ending(int64_t end_ns, const char *ending)
{
    if (trace_file_flush())
        meta_write_closing(end_ns, ending);
    trace_file_flush();
    losses_update(end_ns, true);
}

static void complete_file(void)
{
    sampler_stop();
    notes_claim_held();
    int64_t end_ns = now_ns();
    blocks_take_in();
    sweep_finish(end_ns);
    blocks_finish(end_ns);
    host_rows_write();
    meta_write_lacks();
    meta_write_busy_streams(true);
    write_ending(end_ns, NULL);
}

static void say_farewell(void)
{
    recording_finish();
    if (!trace_file_error())
        summary_print();
}

static void confirm_pause(void)
{
    enum pause wanted = PAUSE_WANTED;
    atomic_compare_exchange_strong(&pause_state, &wanted, PAUSED);
}

/* Nothing is given up, so whatever is under way gets only a pending row. */
static void complete_file_for_now(void)
{
    notes_claim_held();
    int64_t end_ns = now_ns();
    if (sweep_with_blocks(end_ns, true).reached_ns < end_ns)
        sweep_write_pending_ahead(end_ns);
    sweep_write_pending(INT64_MAX);
    host_rows_write();
    meta_write_lacks();
    meta_write_busy_streams(true);
    block_files_flush();
    if (trace_file_begin_draft() || trace_file_error())
        write_ending(end_ns, ENDING_EXEC);
    recording_finish();
    confirm_pause();
    while (pause_state == PAUSED && !exiting)
        sleep_ns(WAITER_SLEEP_NS);
    trace_file_withdraw_draft();
}

/* The process may outlive the signal, so the trace gets no end, and what is under way no row. */
static void write_for_killer(void)
{
    int64_t rung_ns = now_ns();
    sleep_ns(SWEEP_LAG_NS);
    if (sweep_with_blocks(rung_ns, true).reached_ns < rung_ns)
        sweep_write_pending_ahead(rung_ns);
    flush_files();
    doorbell_answer();
}

/* False if the file is of no more use. */
static bool write_until_exit(void)
{
    int64_t flushed_ns = 0, slept_ns = 0;
    while (!exiting) {
        if (slept_ns >= WRITER_IDLE_SLEEP_NS) {
            slept_ns = 0;
            if (doorbell_has_rung())
                write_for_killer();
        }
        if (pause_state == PAUSE_WANTED)
            complete_file_for_now();
        window_keep_time(now_ns());
        int64_t horizon_ns = now_ns() - SWEEP_LAG_NS;
        struct sweep_pass pass = sweep_with_blocks(horizon_ns, collectors);
        swept_until_ns = pass.reached_ns;
        if (pass.reached_ns < horizon_ns)
            sweep_write_pending_ahead(horizon_ns - PENDING_AFTER_NS);
        host_rows_write();
        meta_write_lacks();
        if (horizon_ns - flushed_ns >= FLUSH_EVERY_NS) {
            flush_files();
            if (!losses_update(horizon_ns, false))
                return false;
            flushed_ns = horizon_ns;
            if (!pass.is_busy && own_threads_are_the_last(OUR_THREADS + sampler_is_running()))
                break;
        }
        int64_t pause_ns = pass.is_busy ? WRITER_BUSY_SLEEP_NS : WRITER_IDLE_SLEEP_NS;
        sleep_ns(pause_ns);
        slept_ns += pause_ns;
    }
    return true;
}

/* A call that waits for a hung GPU can hold a lock of the driver's, and the writer behind it. */
static bool stand_in(void)
{
    if (!exiting) {
        bool is_exec = pause_state == PAUSE_WANTED;
        meta_write_lacks(); /* what a pending row means depends on the timer */
        sweep_write_pending_ahead(now_ns() - (is_exec ? 0 : PENDING_AFTER_NS));
        flush_files();
        if (doorbell_has_rung())
            doorbell_answer();
        if (is_exec)
            confirm_pause();
        return true;
    }
    for (struct context *context = all_contexts(); context; context = context->next)
        context->closed = true;
    complete_file();
    ended_by_stand_in = true;
    running = false;
    return false;
}

static void stop_running(int error)
{
    if (error) {
        message("cannot start a thread: %s; the program runs without profiling", strerror(error));
        notice_send(NOTICE_UNWRITTEN, "the library cannot start a thread: %s", strerror(error));
    }
    window_bar(false);
    notes_stop();
    running = false;
    sem_post(&file_opened);
}

static void *run_writer(void *unused)
{
    (void)unused;
    inside_hook = true;
    pthread_setname_np(pthread_self(), "syncprof");
    int error = io_thread_start(stand_in);
    if (!error && trace_file_open(meta_write_part)) {
        doorbell_install();
        if (settings.idle)
            sampler_start();
        sem_post(&file_opened);
        if (write_until_exit()) {
            /* The driver may have shut down by now. */
            for (struct context *context = all_contexts(); context; context = context->next)
                context_close(context);
            complete_file();
            trace_file_find_name();
            say_farewell();
        }
        is_closing = true;
        trace_file_close();
    }
    sampler_stop();
    if (!error)
        io_thread_stop();
    stop_running(error);
    return NULL;
}

void writer_start(void)
{
    csv_header();
    meta_write_opening();
    sem_init(&file_opened, 0, 0);
    running = true;
    int error = own_thread_start(run_writer, NULL);
    if (error)
        stop_running(error);
    /* The program may be about to give up the right to make the file. */
    own_thread_await(&file_opened, OPEN_DEADLINE_NS);
}

bool writer_is_running(void)
{
    return running;
}

static bool wait_a_little(int64_t until_ns)
{
    int cancelling = no_cancel_begin();
    sleep_ns(WAITER_SLEEP_NS);
    no_cancel_end(cancelling);
    return running && now_ns() < until_ns;
}

static bool wait_to_collect(int64_t since_ns)
{
    return !trace_file_is_stalled() && wait_a_little(since_ns + COLLECT_DEADLINE_NS);
}

int64_t writer_collect(const struct context *context, int64_t since_ns)
{
    collectors++;
    while (swept_until_ns < since_ns && wait_to_collect(since_ns))
        continue;
    bool work_was_running = context->unread_operations || context->last_end_ns > since_ns;
    while (context->unread_operations && wait_to_collect(since_ns))
        continue;
    collectors--;
    return work_was_running ? now_ns() - since_ns : 0;
}

/* A trace that is whole and counts what it lacks is worth more than a few more rows. */
static void wait_for_file(bool (*is_written)(void))
{
    int64_t began_ns = now_ns();
    while (!is_written() && wait_a_little(began_ns + FINISH_DEADLINE_NS)) {
        if (now_ns() - began_ns > BACKLOG_DEADLINE_NS)
            sweep_drop_backlog(true);
    }
    bool log_may_hang = trace_file_is_stalled() && descriptor_shares_disk_with_stderr();
    if (!running || is_closing || is_written())
        return;
    notice_send(NOTICE_CUT_SHORT, "gave up waiting for %s to be written", trace_file_name());
    if (!log_may_hang)
        message("gave up waiting for %s to be written; it is cut short", trace_file_name());
}

static bool has_finished(void)
{
    return !running;
}

void writer_finish(void)
{
    exiting = true;
    wait_for_file(has_finished);
    if (atomic_exchange(&ended_by_stand_in, false))
        say_farewell();
}

static bool has_paused(void)
{
    return pause_state != PAUSE_WANTED;
}

void writer_pause_complete(void)
{
    pause_state = PAUSE_WANTED;
    wait_for_file(has_paused);
}

void writer_resume(void)
{
    sweep_drop_backlog(false);
    pause_state = NOT_PAUSED;
}
