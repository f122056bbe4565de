#include "preload/writer/event_times.h"

#include "preload/base/settings.h"
#include "preload/gpu/anchors.h"
#include "preload/gpu/contexts.h"

static enum event_reading read_once(const struct gpu_clock *clock, CUevent event, int64_t *time_ns)
{
    return event && *time_ns == UNKNOWN_NS ? gpu_clock_read(clock, event, time_ns) : EVENT_READ;
}

/* A copy or free that is waiting blocks every event record in its context, though not reads. Put
 * the anchor off for a while, so that a program hung there gets its pending rows first. */
static bool should_renew_anchor(struct context *context, int64_t now)
{
    int64_t *due_since_ns = &context->history.anchor_due_since_ns;
    if (!anchors_want_renewal(&context->clock, now))
        return false;
    if (*due_since_ns <= context->clock.renewed_ns)
        *due_since_ns = now;
    return !context->waiting_calls || now - *due_since_ns > ANCHOR_PUT_OFF_NS;
}

/* A probe would then take a hardware queue from one of the program's streams, and hold that stream
 * up for as long as another's kernel runs. */
static bool has_no_queue_to_spare(const struct context *context)
{
    return context->history.busy_lanes >= settings.connections;
}

static enum event_reading read_end(struct gpu_clock *clock, struct row *operation, int64_t now)
{
    CUevent *event = &operation->call->outcome.end_event;
    /* Only one stream can be watched, so take the one on which work last ended. */
    const struct context *context = operation->request->context;
    bool lively = operation->request->stream == context->history.last_ended_stream &&
                  context->last_end_ns > now - SIGHTING_PATIENCE_NS;
    if (*event && lively && anchors_want_sighting(clock, now))
        return anchors_watch(clock, event, &operation->end_event_ns);
    return read_once(clock, *event, &operation->end_event_ns);
}

static enum event_reading read_both(struct context *context, struct row *operation, int64_t now)
{
    struct gpu_clock *clock = &context->clock;
    struct driver_visit visit;
    if (should_renew_anchor(context, now)) {
        if (!driver_enter(context->handle, &visit))
            return EVENT_LOST;
        if (has_no_queue_to_spare(context) && clock->anchor_ns && operation->outcome->end_event)
            anchors_skip_renewal(clock, operation->outcome->end_event);
        else
            anchors_renew(clock);
        driver_leave(&visit);
    }
    enum event_reading reading =
        read_once(clock, operation->outcome->start_event, &operation->start_event_ns);
    if (reading == EVENT_READ)
        reading = read_end(clock, operation, now);
    if (operation->end_event_ns != UNKNOWN_NS)
        operation->loose_clock = gpu_clock_is_loose(clock, operation->end_event_ns);
    return reading;
}

enum event_reading event_times_read(struct row *operation, int64_t now)
{
    const struct call_outcome *outcome = operation->outcome;
    if ((!outcome->start_event || operation->start_event_ns != UNKNOWN_NS) &&
        (!outcome->end_event || operation->end_event_ns != UNKNOWN_NS))
        return EVENT_READ;
    struct context *context = operation->request->context;
    pthread_mutex_lock(&context->clock_lock);
    enum event_reading reading = context->closed ? EVENT_LOST : read_both(context, operation, now);
    pthread_mutex_unlock(&context->clock_lock);
    return reading;
}
