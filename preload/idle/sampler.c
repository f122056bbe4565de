#include "preload/idle/sampler.h"

#include "preload/base/hash.h"
#include "preload/base/interposing.h"
#include "preload/base/lacks.h"
#include "preload/base/own_thread.h"
#include "preload/idle/python_state.h"
#include "preload/idle/spells.h"
#include "preload/idle/tuning.h"
#include "preload/idle/watched.h"
#include "preload/sites/interpreter.h"
#include "preload/sites/python_frames.h"
#include "preload/window/window.h"

static pthread_t thread;
static bool is_to_be_joined;
static atomic_bool is_running, is_to_stop;
static _Atomic int64_t cpu_ns, turn_ns;

static struct subject {
    struct task task;
    struct spell_maker maker;
} subjects[MAX_WATCHED];

/* A native thread has a state only while it runs a callback, and leaves its address to another's.
 */
static uintptr_t thread_state_of(const struct watched *place)
{
    uintptr_t state = place->thread_state;
    return state && word_at(ANOTHERS, state + interpreter.layout.thread_id) == place->thread ? state
                                                                                             : 0;
}

static void add_python(struct spell *sample, const struct watched *place, uintptr_t futex)
{
    if (site_is_of_python() && !interpreter.is_readable)
        lack_note(LACKS_PYTHON, UNREAD_PYTHON);
    if (!interpreter_is_running() || !site_enter())
        return;
    if (peek_begin()) {
        uintptr_t thread_state = thread_state_of(place);
        int depth = thread_state ? python_read_stack(ANOTHERS, thread_state) : 0;
        sample->site = python_users_line(depth);
        sample->stack = python_stack_node(NULL, depth);
        struct python_state python = python_state_read(depth ? thread_state : 0, futex);
        bool is_holder = thread_state && python.gil_holder == thread_state;
        if (python.is_gil && !is_holder && python.gil_holder) {
            sample->holder_tid = python.holder_tid;
            sample->holder_stack =
                python_stack_node(NULL, python_read_stack(ANOTHERS, python.gil_holder));
        }
        if (python.is_gil)
            sample->state = HOST_GIL;
        if (python.collects && (python.is_gil || (is_holder && sample->state == HOST_RUNNING)))
            sample->state = HOST_GC;
        peek_end();
    } else {
        lack_note(LACKS_READS, REFUSED_READS);
    }
    site_leave();
}

/* False if the thread made a call meanwhile, or is gone. */
static bool take_sample(int index, struct spell sample, struct spell *taken)
{
    struct watched *place = &watched[index];
    struct subject *subject = &subjects[index];
    int64_t quiet_since_ns = place->quiet_since_ns;
    uintptr_t futex = 0;
    sample.tid = subject->task.tid;
    sample.state = task_state(&subject->task, &futex);
    if (sample.state == HOST_STATE_COUNT)
        return false;
    add_python(&sample, place, futex);
    *taken = sample;
    return quiet_since_ns != IN_CALL && place->quiet_since_ns == quiet_since_ns;
}

static void follow_threads(void)
{
    for (int i = 0; i < MAX_WATCHED; i++) {
        int tid = watched[i].tid;
        if (tid == subjects[i].task.tid)
            continue;
        spells_end(&subjects[i].maker, &subjects[i].task);
        task_close(&subjects[i].task);
        if (tid)
            task_open(&subjects[i].task, tid);
    }
}

/* A framework's worker that waits for work says nothing that its Python thread does not. */
static void sample_threads(struct spell span)
{
    static struct spell samples[MAX_WATCHED];
    bool has_python = false;
    follow_threads();
    for (int i = 0; i < MAX_WATCHED; i++) {
        if (!subjects[i].task.tid || !take_sample(i, span, &samples[i]))
            samples[i].tid = 0;
        has_python |= samples[i].tid && samples[i].stack;
    }
    for (int i = 0; i < MAX_WATCHED; i++) {
        bool rests = has_python && !samples[i].stack &&
                     (samples[i].state == HOST_LOCK || samples[i].state == HOST_ASLEEP);
        if (samples[i].tid && !rests)
            spells_add(&subjects[i].maker, &subjects[i].task, samples[i]);
        else
            spells_end(&subjects[i].maker, &subjects[i].task);
    }
}

static int64_t last_call_ns(void)
{
    int64_t latest_ns = 0;
    for (int i = 0; i < MAX_WATCHED; i++)
        latest_ns = max_ns(latest_ns, watched[i].quiet_since_ns);
    return latest_ns;
}

static void end_spells(void)
{
    for (int i = 0; i < MAX_WATCHED; i++)
        spells_end(&subjects[i].maker, &subjects[i].task);
}

static void sample_until_the_end(void)
{
    int64_t sampled_ns = now_ns(), pause_began_ns = 0;
    bool was_open = true;
    for (uint64_t chance = 1; notes_phase != NOTES_OVER && !is_to_stop;
         chance = hash_word(chance, 1)) {
        int64_t time_ns = now_ns();
        bool is_open = window_is_open();
        /* No sample may stand for time from before the window opened. */
        int64_t began_ns = is_open && was_open ? last_call_ns() : IN_CALL;
        was_open = is_open;
        int64_t period_ns = min_ns((time_ns - began_ns) / PAUSE_ONE_PART_IN, LONGEST_PERIOD_NS);
        if (began_ns != pause_began_ns)
            end_spells();
        pause_began_ns = began_ns;
        if (time_ns - began_ns < SHORTEST_PAUSE_NS) {
            sampled_ns = time_ns;
        } else if (time_ns - sampled_ns >= period_ns) {
            sample_threads(
                (struct spell){.start_ns = max_ns(began_ns, sampled_ns), .end_ns = time_ns});
            sampled_ns = time_ns;
            cpu_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        }
        turn_ns = time_ns;
        bool rests = !is_open || period_ns >= RESTING_NS;
        sleep_ns(rests ? RESTING_NS : SAMPLE_PERIOD_NS / 2 + (int64_t)(chance % SAMPLE_PERIOD_NS));
    }
    end_spells();
}

static void *run_sampler(void *unused)
{
    (void)unused;
    inside_hook = true;
    pthread_setname_np(pthread_self(), "syncprof-idle");
    stack_tree_leave_room();
    if (!own_descriptors(0))
        lack_note(LACKS_IDLE, "idle time was not sampled, since the kernel gives a thread no "
                              "descriptors of its own; Linux 5.9 does");
    else if (!tasks_can_be_seen())
        lack_note(
            LACKS_IDLE,
            "idle time was not sampled, since /proc/self/task does not list the process's threads");
    else
        sample_until_the_end();
    is_running = false;
    return NULL;
}

void sampler_start(void)
{
    is_running = true;
    is_to_be_joined = own_thread_start(run_sampler, &thread) == 0;
    if (!is_to_be_joined) {
        is_running = false;
        lack_note(LACKS_IDLE, "idle time was not sampled, since no thread could be started for it");
    }
}

void sampler_stop(void)
{
    is_to_stop = true;
    if (is_to_be_joined)
        pthread_join(thread, NULL);
    is_to_be_joined = false;
}

bool sampler_is_running(void)
{
    return is_running;
}

bool sampler_has_posted_until(int64_t time_ns)
{
    return !is_running || turn_ns > time_ns;
}

int64_t sampler_cpu_ns(void)
{
    return cpu_ns;
}
