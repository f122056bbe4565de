#include "preload/waits/waiting.h"

#include "preload/gpu/contexts.h"
#include "preload/gpu/program_handles.h"
#include "preload/timing/usual.h"

static bool waits_for_event(const struct row *row)
{
    return row->request->kind == KIND_SYNC && row->request->event;
}

/* A synchronize on the legacy stream also waits for the blocking ones, so only another stream's is
 * confined to its lane. Any other call may wait for anything in its context. */
static bool waits_for_own_lane(const struct row *row)
{
    return row->request->kind == KIND_SYNC && row->lane && row->request->stream != LEGACY_STREAM;
}

static bool waits_for_whole_context(const struct row *row)
{
    return row->request->kind == KIND_SYNC && !row->lane && !row->request->event;
}

static bool may_wait_in(const struct row *waiter, const struct context *context)
{
    return context == waiter->request->context ||
           (waits_for_whole_context(waiter) && context_takes_in(waiter->request->context, context));
}

void waiting_begin(struct row *row)
{
    const struct call_request *request = row->request;
    if (row->lane && row->lane->operations)
        row->operations_ahead = row->lane->issued - row->lane->operations->place_in_lane;
    if (waits_for_event(row)) {
        const struct program_event *event = request->event;
        row->awaited_id = event->recorded_as_number == request->event_number ? event->record_id : 0;
        row->awaited_lane = event->record_lane;
        row->awaited_unknown = row->awaited_id <= window_opening_id;
    } else if (waits_for_own_lane(row)) {
        row->awaited_unknown = row->lane->untimed_id;
    } else if (waits_for_whole_context(row)) {
        for (const struct context *each = all_contexts(); each; each = each->next)
            row->awaited_unknown |= may_wait_in(row, each) && each->history.untimed_lanes;
    } else if (request->context) {
        row->awaited_unknown = request->context->history.untimed_lanes;
    }
    if (request->context && !waits_for_event(row))
        row->awaited_unknown |= lanes_may_hold_unseen_work(request->context, row->lane);
}

bool waiting_depends_on(const struct row *waiter, const struct row *operation)
{
    if (waits_for_event(waiter))
        return operation->lane == waiter->awaited_lane && operation->id <= waiter->awaited_id;
    if (operation->id >= waiter->id || !may_wait_in(waiter, operation->request->context))
        return false;
    if (waits_for_own_lane(waiter))
        return operation->lane == waiter->lane;
    bool on_legacy_stream = waiter->request->kind == KIND_SYNC && waiter->lane;
    return !on_legacy_stream || (operation->request->traits & ORDERS_WITH_LEGACY);
}

bool waiting_covers(const struct row *waiter, const struct row *operation)
{
    int64_t sent_ns = operation->call->sent_ns;
    return sent_ns && sent_ns <= waiter->start_ns && waiting_depends_on(waiter, operation);
}

bool waiting_proves_end(const struct row *row)
{
    return row->request->kind == KIND_SYNC && !row->outcome->error && !row->outcome->still_waiting;
}

/* Work from before the window may be on a stream that the window has not used. */
static bool outlasted_what_we_saw(const struct row *row)
{
    const struct context *context = row->request->context;
    return waits_for_whole_context(row) && context &&
           context->history.drained_in_opening != window_openings &&
           row->outcome->real_end_ns - max_ns(row->awaited_end_ns, row->start_ns) > LATE_WAKE_NS;
}

void waiting_end(struct row *row)
{
    row->awaited_unknown |= outlasted_what_we_saw(row);
    for (const struct lane *lane = busy_lanes; lane; lane = lane->busy_next)
        row->awaited_remains |= lane->operations->outcome && waiting_covers(row, lane->operations);
    if (!waiting_proves_end(row) || waits_for_event(row) || !row->request->context)
        return;
    if (row->lane) {
        lane_clear_untimed(row->lane, row->id);
        return;
    }
    for (struct context *each = all_contexts(); each; each = each->next)
        if (may_wait_in(row, each))
            lanes_clear_untimed(each, row->id);
}

static int64_t part_of_call_ns(const struct row *row, int64_t until_ns)
{
    return until_ns <= row->start_ns ? 0 : min_ns(until_ns - row->start_ns, row->api_ns);
}

/* Earlier work can end during a call by chance. Believe that the call waited for it only if it must
 * have, if it is a known waiter and was slow, or if it was far slower than usual and spent most of
 * its time that way. */
static int64_t credible_wait_ns(const struct row *row, int64_t until_ns)
{
    const struct call_request *request = row->request;
    int64_t wait_ns = part_of_call_ns(row, until_ns);
    if (!wait_ns || (request->traits & ENDS_BEFORE_RETURN))
        return wait_ns;
    int64_t usual_ns = request->context->history.usual_call_ns[request->kind];
    if (!usual_ns)
        usual_ns = ASSUMED_USUAL_CALL_NS;
    bool unusual = row->api_ns > usual_ns * UNUSUAL_CALL_FACTOR && wait_ns >= row->api_ns / 2;
    return row->api_ns > SLOW_CALL_NS && ((request->traits & MAY_WAIT) || unusual) ? wait_ns : 0;
}

/* When the queue is full, a launch waits for one slot and not for the GPU to drain, so the wait
 * shows only as time beyond the usual. It can land in the call, or in our own event's record. */
static void measure_full_queue(struct row *row)
{
    const struct call_request *request = row->request;
    if ((request->tags & TAG_FIRST) || (request->traits & MAY_WAIT))
        return; /* slow by nature */
    struct context_history *history = &request->context->history;
    int64_t recording_ns = row->outcome->recording_ns;
    if (row->operations_ahead < DEEP_QUEUE_OPERATIONS) {
        if (row->blocked_ns > 0)
            return;
        track_usual(&history->usual_call_ns[request->kind], row->api_ns);
        if (recording_ns)
            track_usual(&history->usual_recording_ns[request->kind], recording_ns);
        return;
    }
    /* The first of its kind in a deep queue has only the kernels to go by. */
    int kind = history->usual_call_ns[request->kind] ? request->kind : KIND_KERNEL;
    int64_t in_call_ns = max_ns(row->api_ns - history->usual_call_ns[kind], 0);
    int64_t in_record_ns = max_ns(recording_ns - history->usual_recording_ns[kind], 0);
    if (in_call_ns + in_record_ns <= max_ns(history->usual_call_ns[kind], CLOCK_SLACK_NS))
        return;
    row->start_ns -= min_ns(in_record_ns, row->outcome->opening_ns);
    row->api_ns += in_record_ns;
    row->self_ns -= in_record_ns;
    row->blocked_ns = in_call_ns + in_record_ns;
    row->tags |= TAG_QUEUE_FULL;
}

static void measure_operation(struct row *row, int64_t ready_ns)
{
    const struct call_request *request = row->request;
    bool work_was_ahead = row->awaited_end_ns || row->awaited_unknown;
    bool became_ready = work_was_ahead && ready_ns <= row->outcome->real_end_ns + CLOCK_SLACK_NS;
    int64_t until_ns = became_ready ? ready_ns : 0;
    /* A first launch loads its code, which can wait for every stream. */
    if ((request->tags & TAG_FIRST) && !row->awaited_remains)
        until_ns = max_ns(until_ns, row->awaited_end_ns);
    row->blocked_ns = credible_wait_ns(row, until_ns);
    if (!row->blocked_ns || row->awaited_remains)
        measure_full_queue(row);
}

/* A call that has no events of its own to tell when its stream was free. */
static void measure_by_earlier_work(struct row *row)
{
    const struct call_request *request = row->request;
    if (row->awaited_unknown)
        row->blocked_ns = UNKNOWN_NS;
    else if (request->kind != KIND_SYNC)
        row->blocked_ns = row->awaited_remains ? 0 : credible_wait_ns(row, row->awaited_end_ns);
    else if (row->awaited_remains && !row->outcome->error)
        row->blocked_ns = row->api_ns;
    else
        row->blocked_ns = part_of_call_ns(row, row->awaited_end_ns);

    if (!request->context || (row->tags & (TAG_FAILED | TAG_CAPTURED)))
        return;
    if (request->effect != EFFECT_NONE)
        measure_full_queue(row);
    else if (request->kind == KIND_MEMORY && !row->blocked_ns && !(request->traits & MAY_WAIT))
        track_usual(&request->context->history.usual_call_ns[KIND_MEMORY], row->api_ns);
}

void waiting_measure(struct row *row, int64_t ready_ns)
{
    if (ready_ns != UNKNOWN_NS)
        measure_operation(row, ready_ns);
    else
        measure_by_earlier_work(row);
}

void waiting_add_own_execution(struct row *row)
{
    if (row->request->tags & TAG_BLOCKING)
        row->blocked_ns = min_ns(max_ns(row->blocked_ns, 0) + row->exec_ns, row->api_ns);
}
