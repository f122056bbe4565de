#include "preload/timing/cupti/client.h"

#include "preload/base/lacks.h"
#include "preload/base/message.h"
#include "preload/base/no_cancel.h"
#include "preload/base/settings.h"
#include "preload/timing/cupti/captures.h"
#include "preload/timing/cupti/library.h"
#include "preload/timing/cupti/records.h"
#include "preload/timing/cupti/tuning.h"
#include "preload/window/window.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define TAKEN_WORDS "another profiler or debugger has CUPTI"

_Thread_local uint32_t latest_correlation;
READ_MOSTLY _Atomic int64_t client_left_ns;

/* Held across whatever we ask CUPTI to do. The writer can be stuck with it for as long as the GPU
 * hangs, so no thread of the program waits for it without a deadline. */
static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER;
static void *subscriber;
READ_MOSTLY static atomic_bool has_attached, is_ours, is_tracing, was_used;
static atomic_bool is_wanted_by_another;

static bool take_control(void)
{
    struct timespec deadline = to_timespec(read_clock_ns(CLOCK_REALTIME) + COLLECT_DEADLINE_NS);
    return pthread_mutex_timedlock(&control, &deadline) == 0;
}

/* At most once: either we never attach, or we give up. */
static void say_why_not(const char *why)
{
    static char sentence[4 * NAME_MAX];
    snprintf(sentence, sizeof sentence, "GPU times are from events, since %s", why);
    lack_note(LACKS_CUPTI, sentence);
    message("%s", sentence);
}

static bool leave(void)
{
    int64_t not_yet = 0;
    return atomic_compare_exchange_strong(&client_left_ns, &not_yet, now_ns());
}

static void listen_to(void *unused, int domain, uint32_t id, const void *news)
{
    (void)unused;
    if (domain == DOMAIN_DRIVER)
        latest_correlation = ((const struct call_news *)news)->correlation;
    else if (domain == DOMAIN_RESOURCE)
        captures_note_node(id, latest_correlation, ((const struct resource_news *)news)->about);
}

/* By name, since each release adds some. One that is missed leaves its call untimed, and counted.
 */
static void choose_callbacks(void)
{
    for (uint32_t id = 1; id < MOST_DRIVER_CALLBACKS; id++) {
        const char *name = NULL;
        if (cupti.get_callback_name(DOMAIN_DRIVER, id, &name) == 0 && name &&
            (strstr(name, "Launch") || strstr(name, "Memcpy") || strstr(name, "Memset") ||
             strstr(name, "Cpy") || strstr(name, "GraphExecUpdate")))
            cupti.enable_callback(true, subscriber, DOMAIN_DRIVER, id);
    }
    const uint32_t of_nodes[] = {NODE_CREATED, NODE_CLONED, NODE_UPDATED};
    for (size_t i = 0; i < sizeof of_nodes / sizeof *of_nodes; i++)
        cupti.enable_callback(true, subscriber, DOMAIN_RESOURCE, of_nodes[i]);
}

static int switch_tracing(bool is_on)
{
    const int kinds[] = {RECORD_KERNEL, RECORD_COPY, RECORD_PEER_COPY, RECORD_MEMSET};
    int error = 0;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds && !(error && is_on); i++)
        error = (is_on ? cupti.enable : cupti.disable)(kinds[i]);
    is_tracing = is_on && !error;
    return error;
}

static void promise_zeros(uint8_t is_promised)
{
    cupti.set_attribute(BUFFERS_ARE_ZEROS, &(size_t){sizeof is_promised}, &is_promised);
}

static void unsubscribe(void)
{
    promise_zeros(false);
    cupti.unsubscribe(subscriber);
}

static const char *subscribe(void)
{
    int error = cupti.subscribe(&subscriber, listen_to, NULL);
    if (!error) {
        choose_callbacks();
        promise_zeros(true);
        if ((error = cupti.register_buffers(records_lend_buffer, records_receive_buffer)) ||
            (error = switch_tracing(true))) {
            switch_tracing(false);
            unsubscribe();
        }
    }
    has_attached = is_ours = !error;
    if (!error || error == RESULT_ANOTHER_SUBSCRIBER)
        return error ? TAKEN_WORDS : NULL;
    static char words[2 * NAME_MAX];
    const char *name = "an unknown error";
    cupti.get_result_string(error, &name);
    snprintf(words, sizeof words, "%.*s failed with %.80s", NAME_MAX, cupti.path, name);
    return words;
}

bool client_attach(void)
{
    static atomic_flag has_tried = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_tried))
        return false;
    /* CUPTI starts a thread, which must take none of the program's signals. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int cancelling = no_cancel_begin();
    const char *problem = is_wanted_by_another ? TAKEN_WORDS : cupti_load();
    if (!problem) {
        pthread_mutex_lock(&control);
        problem = is_wanted_by_another ? TAKEN_WORDS : subscribe();
        pthread_mutex_unlock(&control);
    }
    no_cancel_end(cancelling);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (problem)
        say_why_not(problem);
    return !problem;
}

SELDOM static bool wake(void)
{
    if (pthread_mutex_trylock(&control) != 0)
        return false;
    bool is_awake = client_is_active() && (is_tracing || !switch_tracing(true));
    pthread_mutex_unlock(&control);
    return is_awake;
}

bool client_is_ours(void)
{
    return is_ours;
}

bool client_is_active(void)
{
    return is_ours && !client_left_ns;
}

bool client_will_record(void)
{
    if (!client_is_active())
        return false;
    if (!was_used)
        was_used = true;
    return is_tracing || wake();
}

static bool collect(enum flush flush)
{
    bool has_failed = flush && cupti.flush(flush == BY_FORCE ? FLUSH_FORCED : 0);
    records_read();
    return !has_failed;
}

static void hand_over(void)
{
    if (leave())
        message(
            "the program has started another profiler, so GPU times are from events from now on");
    int64_t until_ns = now_ns() + COLLECT_DEADLINE_NS;
    while (collect(WHAT_HAS_FINISHED) && records_lent().oldest_ns <= client_left_ns &&
           now_ns() < until_ns)
        sleep_ns(WRITER_BUSY_SLEEP_NS);
    switch_tracing(false);
    collect(BY_FORCE);
    unsubscribe();
    is_ours = false;
}

void client_step_aside(void)
{
    is_wanted_by_another = true;
    if (settings.pid != getpid()) /* not begun; or a forked child, where CUPTI must not be called */
        return;
    int cancelling = no_cancel_begin();
    bool has_control = take_control();
    if (is_ours)
        hand_over();
    if (has_control)
        pthread_mutex_unlock(&control);
    no_cancel_end(cancelling);
}

void client_stop(void)
{
    if (atomic_exchange(&is_ours, false) && take_control())
        pthread_mutex_unlock(&control);
}

void client_collect(enum flush flush)
{
    if (pthread_mutex_trylock(&control) != 0)
        return;
    if (is_ours)
        collect(flush);
    pthread_mutex_unlock(&control);
}

/* Not sooner: a graph that runs untraced overwrites the times of its last traced launch. */
void client_rest(int64_t settled_ns)
{
    static int64_t unused_since_ns;
    if (!is_tracing || (window_is_open() && !client_left_ns))
        return;
    if (atomic_exchange(&was_used, false))
        unused_since_ns = now_ns();
    if (settled_ns < unused_since_ns + SHUT_WINDOW_NS || pthread_mutex_trylock(&control) != 0)
        return;
    /* A call that begins now either is seen here, or sees this. */
    bool was_tracing = atomic_exchange(&is_tracing, false);
    if (was_used)
        is_tracing = was_tracing;
    else if (is_ours)
        switch_tracing(false);
    pthread_mutex_unlock(&control);
}

void client_give_up(void)
{
    if (leave())
        say_why_not("CUPTI gave no times for this GPU");
}

bool client_has_attached(void)
{
    return has_attached;
}
