#include "preload/timing/bracket.h"

#include "preload/base/settings.h"
#include "preload/buffer/call_buffer.h"
#include "preload/timing/sampling.h"

_Atomic uint64_t dropped_timings;

READ_MOSTLY static atomic_uint unrecorded_gates;

void bracket_note_unrecorded_gate(void)
{
    unrecorded_gates++;
}

static bool is_captured(struct bracket *bracket, struct call_request *request)
{
    if (!bracket->asked_about_capture && stream_is_capturing(bracket->handle)) {
        request->tags |= TAG_CAPTURED;
        bracket->stream = NULL;
    }
    bracket->asked_about_capture = true;
    return request->tags & TAG_CAPTURED;
}

void bracket_find_stream(struct bracket *bracket, struct call_request *request, CUstream handle)
{
    struct stream *stream = stream_for(handle);
    bracket->handle = handle;
    if (stream) {
        request->context = stream->context;
        request->stream = stream->number;
        request->traits |= stream->orders_with_legacy ? ORDERS_WITH_LEGACY : 0;
    }
    if (request->effect == EFFECT_NONE)
        return;
    bracket->stream = stream;
    if (!stream || streams_may_be_capturing())
        is_captured(bracket, request);
}

static bool is_sampled(struct call_request *request, struct thread_context *mine)
{
    if (settings.sample <= 1)
        return settings.sample == 1;
    if (request->effect != EFFECT_WORK)
        return false;
    /* These are rare or slow anyway, and explain the rows around them. */
    if ((request->tags & (TAG_FIRST | TAG_PAGEABLE)) || (request->traits & IS_GATE))
        return true;
    if (!mine || (!mine->sampler && !(mine->sampler = calloc(1, sizeof *mine->sampler))))
        return true;
    request->weight = sampling_weight(mine->sampler, request);
    return request->weight;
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

static bool has_room_for_events(const struct call_request *request)
{
    struct context *context = request->context;
    if (context->closing)
        return false;
    return (request->traits & IS_GATE) || !context->closed_gates ||
           context->timed_behind_gates++ < MAX_TIMED_BEHIND_GATES;
}

void bracket_plan(struct bracket *bracket, struct call *call)
{
    if (!bracket->stream)
        return;
    struct call_request *request = &call->request;
    struct context *context = request->context;
    struct stream *stream = bracket->stream;
    enum stream_tail tail = stream_begin_operation(stream);
    struct thread_context *mine = this_thread_in(context);
    if (call_is_dropped(call) || !is_sampled(request, mine) || is_captured(bracket, request))
        return;
    /* Any stream may be behind it, so the next operation on each stands in for it. */
    unsigned gates = unrecorded_gates;
    if (gates != stream->unrecorded_gates_seen) {
        stream->unrecorded_gates_seen = gates;
        request->traits |= IS_GATE;
    }
    bool needs_start = needs_start_event(request, tail);
    bool needs_end = request->effect != EFFECT_MARKER;
    if (!mine || !has_room_for_events(request) ||
        !event_stash_fill(&mine->events, &context->events, needs_start + needs_end)) {
        dropped_timings += request->effect == EFFECT_WORK;
        return;
    }
    request->traits |= TIMED;
    if ((request->traits & IS_GATE) && !context->closed_gates++)
        context->timed_behind_gates = 0;
    if (needs_start)
        bracket->start_event = event_stash_take(&mine->events);
    if (needs_end)
        bracket->end_event = event_stash_take(&mine->events);
}

/* An event that was not recorded still holds an older time, so the writer must never see it. */
SELDOM static void give_up(struct bracket *bracket, struct call *call)
{
    struct context *context = call->request.context;
    struct thread_context *mine = this_thread_in(context);
    if (mine) {
        event_stash_put(&mine->events, &context->events, bracket->start_event);
        event_stash_put(&mine->events, &context->events, bracket->end_event);
    }
    bracket->start_event = bracket->end_event = NULL;
    call->outcome.start_event = call->outcome.end_event = NULL;
    call->outcome.untimed = true;
}

void bracket_open(struct bracket *bracket, struct call *call)
{
    struct call_outcome *outcome = &call->outcome;
    outcome->real_start_ns = now_ns();
    if (!bracket->start_event)
        return;
    int64_t recording_from_ns = outcome->real_start_ns;
    if (driver.event_record(bracket->start_event, bracket->handle) == CUDA_SUCCESS)
        outcome->start_event = bracket->start_event;
    else
        give_up(bracket, call);
    outcome->real_start_ns = now_ns();
    outcome->opening_ns = outcome->recording_ns = outcome->real_start_ns - recording_from_ns;
}

void bracket_close(struct bracket *bracket, struct call *call, bool succeeded)
{
    struct call_outcome *outcome = &call->outcome;
    outcome->closed_ns = outcome->real_end_ns = now_ns();
    if (!bracket->stream)
        return;
    /* Waiting for a captured event draws the stream into the capture. */
    if (call->request.effect == EFFECT_HOLD && stream_is_capturing(bracket->handle))
        outcome->tags |= TAG_CAPTURED;
    if (!(call->request.traits & TIMED) || outcome->untimed)
        return;
    atomic_store_explicit(&call->sent_ns, outcome->real_end_ns, memory_order_relaxed);
    bool ran = succeeded && !(outcome->tags & TAG_CAPTURED);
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
