#include "preload/clocks/readings.h"

#include "preload/base/tuning.h"
#include "preload/buffer/call_buffer.h"

#include <pthread.h>

/* For a later key, glibc's pthread_setspecific allocates, which a signal handler must not. */
#define KEYS_WITH_ROOM 32

struct held {
    struct reading *reading;
    uint64_t ticket;
};

static _Thread_local struct {
    uint64_t calls_before;
    int64_t last_read_ns;
    unsigned posted, oldest;
    uint64_t folded;
    struct held held[CLOCK_READS_KEPT]; /* a ring of the latest reads */
} run;

static _Thread_local atomic_bool busy; /* keeps a signal handler out of `run` */
static pthread_key_t exit_key;
static bool has_exit_key;
static _Atomic uint64_t dropped;

static bool enter(void)
{
    if (atomic_load_explicit(&busy, memory_order_relaxed))
        return false;
    atomic_store_explicit(&busy, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static void leave(void)
{
    atomic_store_explicit(&busy, false, memory_order_release);
}

/* NULL if the slot is empty, or the writer has claimed its reading. */
static struct reading *take_back(struct held *held)
{
    struct held was = *held;
    *held = (struct held){0};
    return was.reading && note_reclaim(&was.reading->note, was.ticket) ? was.reading : NULL;
}

static void let_go_of_held(void)
{
    for (unsigned i = 0; i < CLOCK_READS_KEPT; i++) {
        struct reading *reading = take_back(&run.held[(run.oldest + i) % CLOCK_READS_KEPT]);
        if (reading && notes_phase == NOTES_LIVE) {
            reading->folded = run.folded;
            run.folded = 0;
            note_post(&reading->note);
        } else if (reading) {
            note_give_back(&reading->note);
        }
    }
    run.folded = 0;
}

static void post_held(void)
{
    if (notes_phase == NOTES_LIVE && enter()) {
        let_go_of_held();
        leave();
    }
}

static void at_thread_exit(void *unused)
{
    (void)unused;
    if (enter()) {
        let_go_of_held();
        leave();
    }
}

void readings_prepare(void)
{
    notes_make_pool(NOTE_CLOCK_READ, sizeof(struct reading), MAX_CLOCK_READS);
    has_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0 && exit_key < KEYS_WITH_ROOM;
}

/* Uses `reading` again if there is one. NULL if there is no room. */
static struct reading *fill(struct reading *reading, struct clock_read read, int64_t time_ns)
{
    if (!reading && !(reading = note_take(NOTE_CLOCK_READ))) {
        dropped++;
        return NULL;
    }
    note_stamp(&reading->note, NOTE_CLOCK_READ, time_ns);
    reading->read = read;
    reading->folded = 0;
    reading->self_ns = now_ns() - time_ns;
    return reading;
}

static void hold(struct clock_read read, int64_t time_ns)
{
    struct held *held = &run.held[run.oldest];
    run.oldest = (run.oldest + 1) % CLOCK_READS_KEPT;
    struct reading *replaced = take_back(held);
    run.folded += replaced != NULL;
    if (!replaced && has_exit_key)
        pthread_setspecific(exit_key, &run);
    held->reading = fill(replaced, read, time_ns);
    if (held->reading)
        held->ticket = note_hold(&held->reading->note);
    call_buffer_put_off(post_held);
}

static bool is_early_in_run(int64_t time_ns)
{
    uint64_t calls = call_buffer_published();
    if (calls != run.calls_before || time_ns - run.last_read_ns >= CLOCK_RUN_PAUSE_NS) {
        let_go_of_held();
        run.posted = 0;
    }
    run.calls_before = calls;
    run.last_read_ns = time_ns;
    return run.posted < CLOCK_READS_KEPT;
}

void readings_add(struct clock_read read, int64_t time_ns)
{
    if (!enter())
        return;
    if (notes_phase == NOTES_LIVE && is_early_in_run(time_ns)) {
        struct reading *reading = fill(NULL, read, time_ns);
        if (reading)
            note_post(&reading->note);
        run.posted++;
    } else {
        hold(read, time_ns);
    }
    leave();
}

uint64_t readings_dropped(void)
{
    return dropped;
}
