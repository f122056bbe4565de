/* many_threads PROGRESS SEED CALLS paced|unpaced
 *
 * Makes at least CALLS random calls on 64 threads and the short-lived ones that they start, and
 * prints each thread's tally. The fake driver is far quicker than a real one, so paced threads wait
 * for count_rows to read their rows. Unpaced ones never wait, and for the first third of their
 * calls nothing reads the trace at all. */
#include "preload/base/clock.h"
#include "tests/fake/virtual_clock.h"
#include "tests/stress/caller.h"
#include "tests/stress/progress.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LAUNCHING_THREADS 64
/* Even with every thread in one context, this leaves a third of its events free. */
#define MOST_UNREAD_CALLS 128
#define ACTIONS_PER_VISITOR 2000
#define MOST_ACTIONS_OF_VISITOR 100
#define VISITORS_PER_OWN_CONTEXT 32
#define LOOK_EVERY_NS (20 * MS)
/* Only a row that is lost makes a thread wait for this many looks. */
#define MOST_LOOKS 6000

struct worker {
    struct caller caller;
    struct tally tally;
    uint64_t calls;
    int tid;
    pthread_t thread;
};

static struct progress *progress;
static uint64_t calls_per_thread;
static bool is_paced;

static void count_call(struct caller *caller, const struct call_facts *call)
{
    struct worker *worker = (struct worker *)caller;
    tally_add(&worker->tally, call, 1);
    worker->calls++;
    ADD(progress->threads[worker->tid % THREAD_SLOTS].made, 1);
}

static struct worker new_worker(uint64_t seed)
{
    struct worker worker = {.caller = {.longest_kernel_ns = 200 * US, .note = count_call}};
    caller_seed(&worker.caller, seed);
    return worker;
}

static struct worker new_child(struct worker *parent)
{
    return new_worker(caller_random_below(&parent->caller, UINT32_MAX));
}

static void start(struct worker *worker, void *(*work)(void *))
{
    if (pthread_create(&worker->thread, NULL, work, worker))
        errx(1, "cannot start a thread");
}

static struct caller *begin(struct worker *worker)
{
    worker->tid = (int)syscall(SYS_gettid);
    return &worker->caller;
}

static void join(struct worker *worker)
{
    pthread_join(worker->thread, NULL);
    tally_print(&worker->tally, worker->tid);
}

/* The writer needs virtual time to pass, but not as much as every thread's sleep would add. */
static void let_reader_work(void)
{
    if (virtual_clock_advance_to)
        virtual_clock_advance_to(now_ns() + LOOK_EVERY_NS / 10);
    usleep(LOOK_EVERY_NS / US);
}

static void await_rows(const struct worker *worker, uint32_t most_unread)
{
    int slot = worker->tid % THREAD_SLOTS;
    uint32_t made = PEEK(progress->threads[slot].made);
    for (int looks = 0; is_paced && PEEK(progress->threads[slot].read) + most_unread < made;) {
        if (++looks > MOST_LOOKS)
            errx(1, "thread %d made %u calls, and %u have rows", worker->tid, made,
                 PEEK(progress->threads[slot].read));
        let_reader_work();
    }
}

static void act(struct worker *worker)
{
    await_rows(worker, MOST_UNREAD_CALLS);
    caller_act(&worker->caller);
}

/* It ends with ranges open, work in flight and rows unwritten, unless it has a context to end. */
static void *visit(void *data)
{
    struct worker *worker = data;
    struct caller *caller = begin(worker);
    struct place own;
    bool has_own_context = !caller_random_below(caller, VISITORS_PER_OWN_CONTEXT);
    if (has_own_context)
        caller_make_place(caller, &own);
    caller_enter(caller, has_own_context ? &own : NULL);
    for (uint32_t left = caller_random_below(caller, MOST_ACTIONS_OF_VISITOR); left; left--)
        act(worker);
    caller_leave(caller);
    if (has_own_context) {
        /* The profiler waits a second for the last timings, which here can pass in an instant. */
        caller_pop_ranges(caller);
        await_rows(worker, 0);
        caller_destroy_place(caller, &own);
    }
    return NULL;
}

static void receive_visitor(struct worker *host)
{
    struct worker visitor = new_child(host);
    start(&visitor, visit);
    join(&visitor);
    await_rows(&visitor, 1); /* a range that it started may be open still */
}

static void *keep_calling(void *data)
{
    struct worker *worker = data;
    struct caller *caller = begin(worker);
    caller_enter(caller, NULL);
    while (worker->calls < calls_per_thread) {
        if (worker->calls > calls_per_thread / 3 && !PEEK(progress->may_read))
            atomic_store_explicit(&progress->may_read, true, memory_order_relaxed);
        if (!caller_random_below(caller, ACTIONS_PER_VISITOR))
            receive_visitor(worker);
        act(worker);
    }
    caller_leave(caller);
    caller_pop_ranges(caller);
    await_rows(worker, 0);
    return NULL;
}

/* Exit waits only so long for the writer. Calls are written in order, so once one of these has its
 * row, the writer has caught up. */
static void call_until_read(struct worker *worker)
{
    uint32_t read_before = PEEK(progress->threads[worker->tid % THREAD_SLOTS].read);
    for (int looks = 0; PEEK(progress->threads[worker->tid % THREAD_SLOTS].read) == read_before;) {
        if (++looks > MOST_LOOKS)
            errx(1, "the trace has stopped");
        caller_synchronize(&worker->caller);
        let_reader_work();
    }
}

static void *finish(void *data)
{
    struct caller *caller = begin(data);
    caller_enter(caller, NULL);
    call_until_read(data);
    return NULL;
}

int main(int count, char **arguments)
{
    if (count != 5)
        errx(2, "usage: many_threads PROGRESS SEED CALLS paced|unpaced");
    progress = progress_open(arguments[1]);
    calls_per_thread = strtoull(arguments[3], NULL, 10) / LAUNCHING_THREADS + 1;
    progress->may_read = is_paced = strcmp(arguments[4], "paced") == 0;

    struct worker first = new_worker(strtoull(arguments[2], NULL, 10));
    caller_start_cuda(begin(&first));
    caller_make_shared_places(&first.caller);
    tally_print(&first.tally, first.tid);

    static struct worker workers[LAUNCHING_THREADS];
    for (int i = 0; i < LAUNCHING_THREADS; i++) {
        workers[i] = new_child(&first);
        start(&workers[i], keep_calling);
    }
    for (int i = 0; i < LAUNCHING_THREADS; i++)
        join(&workers[i]);

    struct worker last = new_child(&first);
    start(&last, finish);
    join(&last);
    return 0;
}
