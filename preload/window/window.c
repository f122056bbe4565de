#include "preload/window/window.h"

#include "preload/base/message.h"
#include "preload/base/origin.h"
#include "preload/base/settings.h"
#include "preload/base/tuning.h"
#include "preload/gpu/streams.h"
#include "preload/window/plan.h"
#include "preload/window/wildcards.h"

#include <errno.h>
#include <unistd.h>

READ_MOSTLY _Atomic int64_t window_holds = 1;

READ_MOSTLY atomic_bool window_counts_missed_calls;
static _Atomic uint64_t missed_calls;
static atomic_bool came_too_soon;
/* No sooner than the writer's own, which is exact but may be far behind. */
READ_MOSTLY static _Atomic int64_t deadline_ns = INT64_MAX;

/* Not NULL while the switch is on. Taken ahead, so that what could be opened can be closed. */
static struct window_note *_Atomic closing_note;
static _Atomic int64_t switched_on_ns;

static bool is_delay_over(int64_t time_ns)
{
    return time_ns - origin.monotonic_ns >= plan.delay_ns;
}

/* While missed calls are counted, it still matters when it would have been open. */
static bool is_over(void)
{
    return window_is_barred() && !window_counts_missed_calls;
}

static bool heeds_trigger(int64_t time_ns)
{
    if (!is_delay_over(time_ns))
        came_too_soon = true;
    return is_delay_over(time_ns) && !is_over();
}

static void start_duration(void)
{
    if (plan.duration_ns && !plan.every_ns && plan.trigger.kind != TRIGGER_SIGNAL &&
        notes_phase == NOTES_LIVE && deadline_ns == INT64_MAX)
        deadline_ns = now_ns() + plan.duration_ns;
}

void window_hold(void)
{
    /* Work that we did not see may be on any stream. */
    if (!window_is_open())
        streams_hold_all();
    start_duration();
    window_holds++;
}

void window_note_call(int64_t time_ns)
{
    if (time_ns > atomic_load_explicit(&deadline_ns, memory_order_relaxed))
        window_bar(false);
}

void window_let_go(void)
{
    window_holds--;
}

static void give_back(struct window_note *note)
{
    if (note)
        note_give_back(&note->note);
}

static void post(struct window_note *note, bool opens, int64_t time_ns)
{
    note->opens = opens;
    note_stamp(&note->note, NOTE_WINDOW, time_ns);
    note_post(&note->note);
}

/* These two suit a signal handler. */
static void switch_on(void)
{
    int64_t time_ns = now_ns();
    if (closing_note || !heeds_trigger(time_ns))
        return;
    struct window_note *opening = note_take(NOTE_WINDOW);
    struct window_note *closing = note_take(NOTE_WINDOW);
    struct window_note *none = NULL;
    switched_on_ns = time_ns;
    if (opening && closing && atomic_compare_exchange_strong(&closing_note, &none, closing)) {
        post(opening, true, time_ns);
        window_hold();
    } else {
        give_back(opening);
        give_back(closing);
    }
}

static bool switch_off(void)
{
    struct window_note *closing = atomic_exchange(&closing_note, NULL);
    if (closing) {
        window_let_go();
        post(closing, false, now_ns());
    }
    return closing;
}

static void toggle(int signal_number)
{
    (void)signal_number;
    int saved_errno = errno;
    if (!switch_off())
        switch_on();
    errno = saved_errno;
}

/* Ignoring it counts: its children inherit that, but not a handler. */
static bool program_handles_signal(void)
{
    struct sigaction action;
    return sigaction(plan.trigger.signal, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
           action.sa_handler != toggle;
}

static void await_signal(void)
{
    if (program_handles_signal()) {
        message(
            "the program handles or ignores %s, so nothing will be recorded; give SYNCPROF_WINDOW "
            "another signal",
            plan.trigger.name);
        return;
    }
    sigaction(plan.trigger.signal,
              &(struct sigaction){.sa_handler = toggle, .sa_flags = SA_RESTART | SA_ONSTACK}, NULL);
    if (!settings.quiet)
        message("to start or stop recording: kill -%d %d", plan.trigger.signal, getpid());
}

void window_start(void)
{
    plan_read();
    plan_complain();
    if (!plan_has_window())
        return;
    notes_make_pool(NOTE_WINDOW, sizeof(struct window_note), MAX_WINDOW_NOTES);
    window_let_go();
    if (window_is_open())
        start_duration();
    if (plan.trigger.kind == TRIGGER_SIGNAL)
        await_signal();
    window_keep_time(now_ns());
}

bool window_wants_range(const char *name)
{
    return plan.trigger.kind == TRIGGER_RANGE && wildcards_match(plan.trigger.name, name) &&
           heeds_trigger(now_ns());
}

void window_profiler_started(void)
{
    if (plan.trigger.kind == TRIGGER_PROFILER)
        switch_on();
}

void window_profiler_stopped(void)
{
    if (plan.trigger.kind == TRIGGER_PROFILER)
        switch_off();
}

/* By the wall clock, so that all the ranks of a job agree without a word between them. */
static bool is_time_for_burst(int64_t time_ns)
{
    return (origin.wall_ns + time_ns - origin.monotonic_ns) % plan.every_ns < plan.duration_ns;
}

void window_keep_time(int64_t time_ns)
{
    bool is_between_bursts = plan.every_ns && !is_time_for_burst(time_ns);
    bool has_run_out = plan.trigger.kind == TRIGGER_SIGNAL && plan.duration_ns && closing_note &&
                       time_ns - switched_on_ns >= plan.duration_ns;
    if (is_between_bursts || has_run_out)
        switch_off();
    else if (plan.trigger.kind == TRIGGER_NONE && plan_has_window())
        switch_on();
}

void window_bar(bool counting)
{
    static atomic_flag barred = ATOMIC_FLAG_INIT;
    window_counts_missed_calls = counting;
    if (!atomic_flag_test_and_set(&barred))
        window_holds -= WINDOW_BAR;
}

void window_count_missed_call(void)
{
    if (window_counts_missed_calls && window_holds > -WINDOW_BAR)
        missed_calls++;
}

uint64_t window_missed_calls(void)
{
    return missed_calls;
}

const char *window_why_never_open(void)
{
    if (plan.every_ns && is_delay_over(now_ns()))
        return "the program ended before the first burst was due";
    if (!is_delay_over(now_ns()) || plan.trigger.kind == TRIGGER_NONE)
        return "the program ended within the delay";
    if (came_too_soon)
        return "it would have, but only within the delay";
    if (plan.trigger.kind == TRIGGER_PROFILER)
        return "cudaProfilerStart was not called";
    if (plan.trigger.kind == TRIGGER_SIGNAL)
        return program_handles_signal() ? "the program handles or ignores that signal"
                                        : "the signal did not come";
    return settings_nvtx_is_taken() ? "another tool receives the NVTX ranges"
                                    : "no NVTX range had that name";
}
