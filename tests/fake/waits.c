/* The fake driver's events, synchronizes and queries. */
#include "tests/fake/device.h"

#include <math.h>
#include <utlist.h>

#define WANDER_RADIAN_NS (100.0 * SECOND)

double drift_ppm, wander_ppm;
int64_t next_record_stall_ns, events_recorded;
void (*during_record_stall)(void);

static struct spares spare_events;

static double gpu_clock_gain_ns(int64_t time_ns)
{
    double wandered_ns = WANDER_RADIAN_NS * sin((double)time_ns / WANDER_RADIAN_NS);
    return (drift_ppm * (double)time_ns + wander_ppm * wandered_ns) / 1e6;
}

static int synchronize_context(const struct fake_call *call)
{
    (void)call;
    if (!current_context)
        return INVALID_CONTEXT;
    int64_t free_ns = latest_free_ns(current_context, false);
    for (const struct fake_context *green = current_context->next_green;
         green && !current_context->is_green; green = green->next_green)
        free_ns = max_ns(free_ns, latest_free_ns(green, false));
    return ruins_capture() ? CAPTURE_UNSUPPORTED : wait_for(current_context, free_ns);
}

static int synchronize_stream(const struct fake_call *call)
{
    struct fake_stream *stream = stream_of(call->w[0], call->per_thread);
    bool is_legacy = stream == &stream->context->legacy;
    return wait_for(stream->context, is_legacy ? ready_ns(stream) : stream->free_ns);
}

static struct fake_event *event_of(word handle)
{
    struct fake_event *event = (struct fake_event *)handle;
    require(event->context, "a destroyed event was used");
    require(event->generation == event->context->generation, "an event outlived its context");
    return event;
}

static int create_event(const struct fake_call *call)
{
    struct fake_event *event = handle_make(&spare_events, sizeof *event);
    *event =
        (struct fake_event){.context = current_context, .generation = current_context->generation};
    DL_PREPEND(current_context->events, event);
    *(struct fake_event **)call->w[0] = event;
    return 0;
}

static int destroy_event(const struct fake_call *call)
{
    if (!call->w[0])
        return INVALID_HANDLE;
    struct fake_event *event = event_of(call->w[0]);
    DL_DELETE(event->context->events, event);
    event->context = NULL;
    handle_destroy(&spare_events, event);
    return 0;
}

/* Their handles are used again only after the context's next end, so that a late use is caught. */
void remove_events(struct fake_context *context)
{
    for (struct fake_event *event = context->dead_events; event; event = event->next)
        handle_destroy(&spare_events, event);
    context->dead_events = context->events;
    context->events = NULL;
}

static void fence_connection(struct fake_stream *stream)
{
    for (const struct fake_stream *other = stream->context->streams; other; other = other->next)
        if (other->connection == stream->connection)
            stream->free_ns = max_ns(stream->free_ns, other->free_ns);
    stream->context->fence_ns[stream->connection] = stream->free_ns;
}

static int record_event(const struct fake_call *call)
{
    struct fake_event *event = event_of(call->w[0]);
    struct fake_stream *stream = stream_of(call->w[1], call->per_thread);
    require(event->context == stream->context, "an event went on another context's stream");
    if (status_of(stream->context))
        return ILLEGAL_ADDRESS;
    if (next_record_stall_ns && stream->launched_ns == now_ns()) {
        device_unlock();
        if (during_record_stall)
            during_record_stall();
        device_lock();
        spend(next_record_stall_ns);
        next_record_stall_ns = 0;
    }
    spend(max_ns(stream->context->locked_until_ns - now_ns(), 0) + RECORD_CALL_NS);
    enqueue(stream, EVENT_NS);
    if (events_fence_connections)
        fence_connection(stream);
    events_recorded++;
    event->time_ns = stream->free_ns;
    event->capture = stream->capture;
    return 0;
}

static int wait_event(const struct fake_call *call)
{
    struct fake_stream *stream = stream_of(call->w[0], call->per_thread);
    struct fake_event *event = event_of(call->w[1]);
    spend(SMALL_CALL_NS);
    if (event->capture)
        stream->capture = event->capture;
    else
        stream->free_ns = max_ns(stream->free_ns, event->time_ns);
    return 0;
}

static int synchronize_event(const struct fake_call *call)
{
    return wait_for(event_of(call->w[0])->context, event_of(call->w[0])->time_ns);
}

static int query(const struct fake_context *context, int64_t time_ns)
{
    spend(SMALL_CALL_NS);
    if (ruins_capture())
        return CAPTURE_UNSUPPORTED;
    return status_of(context) ? ILLEGAL_ADDRESS : time_ns <= now_ns() ? 0 : NOT_READY;
}

static int query_event(const struct fake_call *call)
{
    return query(event_of(call->w[0])->context, event_of(call->w[0])->time_ns);
}

static int query_stream(const struct fake_call *call)
{
    struct fake_stream *stream = stream_of(call->w[0], call->per_thread);
    return query(stream->context, stream->free_ns);
}

/* Like the real one, it does not report a fault: events after one are just never ready. */
static int elapsed(const struct fake_call *call)
{
    const struct fake_event *from = event_of(call->w[1]);
    const struct fake_event *to = event_of(call->w[2]);
    require(from->time_ns && to->time_ns, "an event was read before it was recorded");
    require(!from->capture && !to->capture, "an event was read that a capture had taken");
#ifdef OLD_DRIVER
    spend(OLD_ELAPSED_CALL_NS);
#endif
    int64_t later_ns = max_ns(from->time_ns, to->time_ns);
    if (later_ns > now_ns() || (to->context->fault_ns && later_ns > to->context->fault_ns)) {
        spend(POLL_CALL_NS);
        return NOT_READY;
    }
    double gain_ns = gpu_clock_gain_ns(to->time_ns) - gpu_clock_gain_ns(from->time_ns);
    *(float *)call->w[0] = (float)(((double)(to->time_ns - from->time_ns) + gain_ns) / MS);
    return 0;
}

const struct model wait_models[] = {
    {"cuEventRecord", record_event},
    {"cuEventElapsedTime", elapsed},
    {"cuMemFree", synchronize_context},
    {"cuCtxSynchronize", synchronize_context},
    {"cuStreamSynchronize", synchronize_stream},
    {"cuEventCreate", create_event},
    {"cuEventDestroy", destroy_event},
    {"cuStreamWaitEvent", wait_event},
    {"cuEventSynchronize", synchronize_event},
    {"cuEventQuery", query_event},
    {"cuStreamQuery", query_stream},
    {0},
};
