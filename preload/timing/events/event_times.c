/* Reads an operation's events. */
#include "preload/timing/events/events.h"

#include "preload/base/io_thread.h"
#include "preload/base/settings.h"
#include "preload/timing/events/anchors.h"

static enum event_reading read_once(const struct gpu_clock *clock, CUevent event, int64_t *time_ns)
{
    return event && *time_ns == UNKNOWN_NS ? gpu_clock_read(clock, event, time_ns) : EVENT_READ;
}

/* What the driver is asked about and answers. The row itself may be written and freed meanwhile. */
struct question {
    CUevent start_event, end_event;
    int64_t start_ns, end_ns;
    bool is_lively, has_queue_to_spare, loose_clock;
};

/* A call that is waiting can block every event record in its context, though not reads. Stay out of
 * its way, so that a program hung there still has the work that did end timed. */
static bool should_renew_anchor(struct context *context, int64_t now)
{
    int64_t *due_since_ns = &events_of(context)->clock.due_since_ns;
    if (!anchors_want_renewal(&events_of(context)->clock, now))
        return false;
    if (*due_since_ns <= events_of(context)->clock.renewed_ns)
        *due_since_ns = now;
    return !context->waiting_calls || (now - *due_since_ns > ANCHOR_PUT_OFF_NS &&
                                       now - context->last_wait_began_ns < ANCHOR_SHUNS_WAIT_NS);
}

/* Otherwise a probe would take a hardware queue from one of the program's streams, and hold that
 * stream up for as long as another's kernel runs. */
static bool has_queue_to_spare(const struct context *context)
{
    return context->history.busy_lanes < settings.connections &&
           context->history.fed_streams <= settings.connections;
}

/* Only one stream can be watched, so take the one on which work last ended. */
static bool is_lively(const struct call_request *request, int64_t now)
{
    return request->stream == events_of(request->context)->last_ended_stream &&
           request->context->last_end_ns > now - SIGHTING_PATIENCE_NS;
}

static enum event_reading read_end(struct gpu_clock *clock, struct question *question, int64_t now)
{
    if (question->end_event && question->is_lively && anchors_want_sighting(clock, now))
        return anchors_watch(clock, &question->end_event, &question->end_ns);
    return read_once(clock, question->end_event, &question->end_ns);
}

static enum event_reading read_both(struct context *context, struct question *question, int64_t now)
{
    struct gpu_clock *clock = &events_of(context)->clock;
    struct driver_visit visit;
    if (should_renew_anchor(context, now)) {
        if (!driver_enter(context->handle, &visit))
            return EVENT_LOST;
        if (!question->has_queue_to_spare && clock->anchor_ns && question->end_event)
            anchors_skip_renewal(clock, question->end_event);
        else
            anchors_renew(clock);
        driver_leave(&visit);
    }
    enum event_reading reading = read_once(clock, question->start_event, &question->start_ns);
    if (reading == EVENT_READ)
        reading = read_end(clock, question, now);
    question->loose_clock =
        question->end_ns != UNKNOWN_NS && gpu_clock_is_loose(clock, question->end_ns);
    return reading;
}

enum event_reading event_times_read(struct row *operation, int64_t now)
{
    const struct call_outcome *outcome = operation->outcome;
    if ((!outcome->start_event || operation->start_event_ns != UNKNOWN_NS) &&
        (!outcome->end_event || operation->end_event_ns != UNKNOWN_NS))
        return EVENT_READ;
    struct context *context = operation->request->context;
    if (context->closed)
        return EVENT_LOST;
    struct question question = {.start_event = outcome->start_event,
                                .end_event = outcome->end_event,
                                .start_ns = operation->start_event_ns,
                                .end_ns = operation->end_event_ns,
                                .is_lively = is_lively(operation->request, now),
                                .has_queue_to_spare = has_queue_to_spare(context)};
    watchdog_enter_driver();
    pthread_mutex_lock(&context->clock_lock);
    enum event_reading reading = context->closed ? EVENT_LOST : read_both(context, &question, now);
    pthread_mutex_unlock(&context->clock_lock);
    watchdog_leave_driver();
    if (question.end_event != outcome->end_event) /* it has become the anchor */
        operation->call->outcome.end_event = question.end_event;
    operation->start_event_ns = question.start_ns;
    operation->end_event_ns = question.end_ns;
    operation->loose_clock = question.loose_clock;
    return reading;
}
