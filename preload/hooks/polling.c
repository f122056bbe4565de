#include "preload/hooks/polling.h"

#include "preload/buffer/call_buffer.h"
#include "preload/context/call_context.h"
#include "preload/hooks/arguments.h"
#include "preload/hooks/runtime_call.h"
#include "preload/timing/bracket.h"

static _Thread_local struct {
    struct call *call;
    const struct hook *hook;
    word subject;
    int64_t cpu_ns, cpu_noted_at_ns;
} run;

void polling_end(void)
{
    if (run.call && call_resume(run.call))
        call_end(run.call);
    run.call = NULL;
}

/* The thread's CPU clock is a system call, so it is read only now and then. */
static void note_cpu_time(int64_t time_ns)
{
    if (time_ns - run.cpu_noted_at_ns < POLL_SHORT_GAP_NS)
        return;
    run.cpu_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    run.cpu_noted_at_ns = time_ns;
}

static void count_query(int64_t returned_ns, bool is_last)
{
    struct call_outcome *outcome = &run.call->outcome;
    outcome->polls += outcome->polls < UINT32_MAX;
    outcome->leave_ns = outcome->closed_ns = outcome->real_end_ns = returned_ns;
    if (is_last) {
        call_end(run.call);
        run.call = NULL;
    } else if (outcome->still_waiting) {
        note_cpu_time(returned_ns);
        call_pause(run.call, returned_ns + POLL_WAITING_GAP_NS);
    } else {
        call_pause(run.call, returned_ns + POLL_SHORT_GAP_NS);
    }
}

/* A thread that sleeps between queries is waiting. One that computes is not. */
static bool mostly_slept(int64_t gap_ns)
{
    int64_t used_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - run.cpu_ns;
    return used_ns < max_ns(gap_ns / 2, POLL_HOST_WORK_NS);
}

static bool continue_run(const struct hook *hook, const struct real_call *real, int64_t entered_ns,
                         int64_t returned_ns)
{
    if (!run.call || !call_resume(run.call))
        return false;
    struct call_outcome *outcome = &run.call->outcome;
    bool ready = real->result == CUDA_SUCCESS;
    bool awaited = outcome->still_waiting && hook == run.hook && real->arguments[0] == run.subject;
    bool fits = ready || (real->result == CUDA_ERROR_NOT_READY && outcome->still_waiting);
    int64_t gap_ns = entered_ns - outcome->leave_ns;
    bool in_time = gap_ns <= POLL_SHORT_GAP_NS ||
                   (awaited && gap_ns <= POLL_WAITING_GAP_NS && mostly_slept(gap_ns));
    if (!fits || !in_time) {
        call_end(run.call);
        return false;
    }
    if (ready && awaited)
        outcome->still_waiting = false;
    count_query(returned_ns, ready && awaited);
    return true;
}

static void begin_run(const struct hook *hook, const char *api, const struct real_call *real,
                      int64_t entered_ns, int64_t returned_ns)
{
    struct call *call = call_reserve();
    struct call_request *request = &call->request;
    struct call_handles handles = read_arguments(hook, real->arguments, request);
    if (handles.stream)
        bracket_find_stream(&(struct bracket){0}, request, handles.stream);
    request->tags |= TAG_POLL;
    request->api = api;
    call_locate(request, returned_ns);
    /* Counted as if it had come first, so that a longer run still ends at its last query. */
    int64_t self_ns = call->outcome.self_before_ns = now_ns() - returned_ns;
    request->enter_ns = entered_ns;
    call->outcome.real_start_ns = entered_ns + self_ns;
    call->outcome.still_waiting = real->result == CUDA_ERROR_NOT_READY;
    call->outcome.error = call->outcome.still_waiting ? 0 : real->result;
    call_publish(call);
    run.call = call;
    run.hook = hook;
    run.subject = real->arguments[0];
    count_query(returned_ns + self_ns, call->outcome.error);
}

/* Which row a query belongs to depends on its answer, so it is published after it returns. */
void polling_query(const struct hook *hook, struct real_call *real)
{
    const char *api = runtime_call_note_query(hook->function);
    int64_t entered_ns = now_ns();
    real_call_make(real);
    int64_t returned_ns = now_ns();
    if (!continue_run(hook, real, entered_ns, returned_ns))
        begin_run(hook, api, real, entered_ns, returned_ns);
}
