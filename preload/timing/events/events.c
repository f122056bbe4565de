/* The timer that records CUDA events around each operation. docs/internals/architecture.md has the
 * method. */
#include "preload/timing/events/calibration.h"
#include "preload/timing/timer.h"

static void add_context(struct context *context)
{
    events_of(context)->pool.context = context->handle;
}

static void leave_context(struct thread_context *mine)
{
    event_stash_empty(stash_of(mine), &events_of(mine->context)->pool);
}

void events_start(void)
{
    event_pools_start();
    contexts_start((struct timers_parts){sizeof(struct context_events), sizeof(struct event_stash),
                                         add_context, leave_context});
}

static bool needs_start_event(const struct call_request *request, enum stream_tail tail)
{
    switch (request->effect) {
    case EFFECT_WORK:
        return tail != TAIL_OUR_EVENT || !(request->traits & STARTS_AFTER_RETURN);
    case EFFECT_MARKER:
        return tail == TAIL_UNKNOWN;
    default:
        return false;
    }
}

static bool reserve(struct bracket *bracket, const struct call_request *request,
                    struct thread_context *mine, enum stream_tail tail)
{
    bool needs_start = needs_start_event(request, tail);
    bool needs_end = request->effect != EFFECT_MARKER;
    if (!event_stash_fill(stash_of(mine), &events_of(mine->context)->pool, needs_start + needs_end))
        return false;
    bracket->start_event = needs_start ? event_stash_take(stash_of(mine)) : NULL;
    bracket->end_event = needs_end ? event_stash_take(stash_of(mine)) : NULL;
    return true;
}

/* An event that was not recorded still holds an older time, so the writer must never see it. */
SELDOM static void give_up(struct bracket *bracket, struct call *call)
{
    struct context *context = call->request.context;
    struct thread_context *mine = this_thread_in(context);
    if (mine) {
        event_stash_put(stash_of(mine), &events_of(context)->pool, bracket->start_event);
        event_stash_put(stash_of(mine), &events_of(context)->pool, bracket->end_event);
    }
    bracket->start_event = bracket->end_event = NULL;
    call->outcome.start_event = call->outcome.end_event = NULL;
    call->outcome.untimed = true;
}

static void record_start(struct bracket *bracket, struct call *call)
{
    if (!bracket->start_event)
        return;
    struct call_outcome *outcome = &call->outcome;
    int64_t recording_from_ns = outcome->real_start_ns;
    if (driver.event_record(bracket->start_event, bracket->handle) == CUDA_SUCCESS)
        outcome->start_event = bracket->start_event;
    else
        give_up(bracket, call);
    outcome->real_start_ns = now_ns();
    outcome->opening_ns = outcome->recording_ns = outcome->real_start_ns - recording_from_ns;
}

static void record_end(struct bracket *bracket, struct call *call, bool ran)
{
    struct call_outcome *outcome = &call->outcome;
    if (ran && !bracket->end_event) {
        stream_end_operation(bracket->stream, TAIL_MARKERS);
    } else if (ran && driver.event_record(bracket->end_event, bracket->handle) == CUDA_SUCCESS) {
        outcome->closed_ns = now_ns();
        outcome->recording_ns += outcome->closed_ns - outcome->real_end_ns;
        outcome->end_event = bracket->end_event;
        stream_end_operation(bracket->stream, TAIL_OUR_EVENT);
    } else {
        give_up(bracket, call);
    }
}

static bool has_events(const struct row *operation)
{
    return operation->outcome->start_event || operation->outcome->end_event;
}

static int64_t read_end_ns(struct row *operation, int64_t now)
{
    enum event_reading reading = event_times_read(operation, now);
    if (reading == EVENT_READ)
        return execution_end_ns(operation);
    return reading == EVENT_LOST ? UNKNOWN_NS : NEVER;
}

static void release(const struct row *operation, int64_t end_ns)
{
    const struct call_outcome *outcome = operation->outcome;
    struct context_events *events = events_of(operation->request->context);
    struct lane *lane = operation->lane;
    if (end_ns == UNKNOWN_NS) {
        lane->last_event_ns = UNKNOWN_NS;
    } else {
        if (has_events(operation))
            lane->last_event_ns = outcome->end_event ? end_ns : operation->start_event_ns;
        events->last_ended_stream = operation->request->stream;
        lane_remember(lane, outcome->leave_ns, end_ns);
    }
    event_stash_put(&events->read_events, &events->pool, outcome->start_event);
    event_stash_put(&events->read_events, &events->pool, outcome->end_event);
}

/* The program is bound by either the host or the GPU, so the larger of the two costs decides. */
static int64_t cost_ns(const struct row *row)
{
    const struct calibration *bias = calibration_of(row->request->context->device);
    int64_t on_host_ns = min_ns(row->outcome->recording_ns, SLOW_CALL_NS);
    return max_ns(on_host_ns, bias ? bias->event_ns + bias->pair_ns : 0);
}

const struct timer event_timer = {
    .serializes = true,
    .reserve = reserve,
    .open = record_start,
    .close = record_end,
    .bounds_earlier_work = has_events,
    .end_ns = read_end_ns,
    .ready_ns = execution_ready_ns,
    .measure = execution_measure,
    .release = release,
    .cost_ns = cost_ns,
};
