/* The timer that takes GPU times from CUPTI's records. docs/internals/architecture.md has the
 * method. */
#include "preload/base/settings.h"
#include "preload/timing/cupti/client.h"
#include "preload/timing/cupti/delivery.h"
#include "preload/timing/cupti/records.h"
#include "preload/timing/cupti/tuning.h"
#include "preload/timing/lanes.h"
#include "preload/timing/sampling.h"
#include "preload/timing/timer.h"

static bool has_events_too(const struct call_request *request)
{
    return request->traits & HOLDS_OTHER_WORK;
}

/* An empty copy has no record, and in some releases nor has one within the host. */
static bool gets_records(const struct call_request *request)
{
    if (request->kind == KIND_MEMCPY)
        return request->bytes && request->direction && strcmp(request->direction, "HtoH") != 0;
    return request->kind == KIND_KERNEL || request->kind == KIND_GRAPH ||
           (request->kind == KIND_MEMSET && request->bytes);
}

static bool reserve(struct bracket *bracket, const struct call_request *request,
                    struct thread_context *mine, enum stream_tail tail)
{
    return gets_records(request) && client_will_record() &&
           (!has_events_too(request) || event_timer.reserve(bracket, request, mine, tail));
}

static void open_call(struct bracket *bracket, struct call *call)
{
    latest_correlation = 0;
    if (has_events_too(&call->request))
        event_timer.open(bracket, call);
}

static void close_call(struct bracket *bracket, struct call *call, bool ran)
{
    struct call_outcome *outcome = &call->outcome;
    outcome->last_correlation = latest_correlation;
    if (!outcome->first_correlation)
        outcome->first_correlation = latest_correlation;
    if (has_events_too(&call->request))
        event_timer.close(bracket, call, ran);
    else if (ran)
        stream_end_operation(bracket->stream, TAIL_MARKERS);
    else
        outcome->untimed = true;
}

/* The runtime makes some calls in several parts. Other threads' numbers can lie between theirs,
 * and if any of those is on the same stream there is no telling which. */
static void join_parts(struct activity *whole, const struct call_outcome *outcome)
{
    uint32_t found = 0;
    for (uint32_t id = outcome->first_correlation; id++ != outcome->last_correlation;) {
        const struct activity *part = records_find(id);
        found += part && part->stream == whole->stream;
    }
    whole->lacks_times |= found > outcome->more_parts;
    for (uint32_t id = outcome->first_correlation;
         found <= outcome->more_parts && id++ != outcome->last_correlation;) {
        const struct activity *part = records_find(id);
        if (part && part->stream == whole->stream) {
            whole->end_ns = max_ns(whole->end_ns, part->end_ns);
            whole->lacks_times |= part->lacks_times;
            records_forget(id);
        }
    }
}

/* CUPTI's clock can be out, but no work starts before its call, or ends after its record has come.
 * What mends one operation is kept for the next, so that the gaps between them stay right. */
static void place(struct activity *activity, const struct row *operation)
{
    int64_t *skew_ns = &operation->request->context->history.record_skew_ns;
    int64_t least_ns = operation->outcome->real_start_ns - activity->start_ns;
    int64_t most_ns = max_ns(activity->came_ns - activity->end_ns, least_ns);
    if (*skew_ns < least_ns || *skew_ns > most_ns)
        *skew_ns = max_ns(least_ns, min_ns(most_ns, 0));
    activity->shift_ns = *skew_ns;
}

/* Once it has all the records that it will get. */
static struct activity *activity_of(const struct row *operation)
{
    const struct call_outcome *outcome = operation->outcome;
    struct activity *activity = records_find(outcome->first_correlation);
    if (!activity || activity->is_claimed)
        return activity;
    activity->is_claimed = true;
    if (outcome->more_parts && outcome->last_correlation)
        join_parts(activity, outcome);
    if (!activity->lacks_times)
        place(activity, operation);
    return activity;
}

static bool is_whole(const struct row *operation, const struct activity *activity)
{
    bool may_have_several = operation->request->kind != KIND_KERNEL;
    return activity && !activity->lacks_times &&
           !(may_have_several && (operation->request->enter_ns < records_dropped_ns ||
                                  operation->outcome->real_end_ns > delivery.settled_ns));
}

static int64_t read_end_ns(struct row *operation, int64_t now)
{
    const struct context *context = operation->request->context;
    if (operation->outcome->real_end_ns > delivery.settled_ns && !delivery.is_over) {
        delivery.awaited = context;
        return NOT_YET_TOLD;
    }
    if (has_events_too(operation->request))
        return event_timer.end_ns(operation, now);
    const struct activity *activity = activity_of(operation);
    if (is_whole(operation, activity))
        return activity->end_ns + activity->shift_ns;
    /* At an exit it stays on its lane, where a synchronize can still prove that it had ended. */
    bool may_be_running = (activity && activity->lacks_times) ||
                          operation->outcome->real_end_ns > delivery.settled_ns;
    return may_be_running && context->closing && !context->gone ? NEVER : UNKNOWN_NS;
}

static int64_t ready_ns(const struct row *operation)
{
    if (has_events_too(operation->request))
        return event_timer.ready_ns(operation);
    const struct activity *activity = activity_of(operation);
    int64_t start_ns = activity->start_ns + activity->shift_ns;
    int64_t previous_end_ns = operation->lane->last_event_ns;
    if (!(operation->request->traits & FOLLOWS_UNKNOWN) && previous_end_ns != UNKNOWN_NS)
        return min_ns(previous_end_ns, start_ns);
    bool has_waited_unseen =
        operation->awaited_unknown || start_ns > operation->outcome->real_end_ns;
    return has_waited_unseen ? start_ns : min_ns(operation->awaited_end_ns, start_ns);
}

/* Operations are measured in the order in which they ended. So one that overlaps this one is either
 * the last that did on another stream, or now first in its lane. */
static bool ran_beside_another(const struct row *operation, int64_t end_ns)
{
    struct context_history *history = &operation->request->context->history;
    int stream = operation->request->stream;
    if (stream != history->last_recorded_stream)
        history->other_recorded_end_ns = history->last_recorded_end_ns;
    history->last_recorded_stream = stream;
    history->last_recorded_end_ns = end_ns;
    bool overlaps = history->other_recorded_end_ns > operation->gpu_start_ns;
    for (const struct lane *lane = busy_lanes; lane && !overlaps; lane = lane->busy_next) {
        const struct row *other = lane->operations;
        const struct activity *activity =
            other != operation && lane->key.context == operation->request->context &&
                    other->outcome && uses_multiprocessors(other)
                ? records_find(other->outcome->first_correlation)
                : NULL;
        overlaps = activity && !activity->lacks_times &&
                   activity->start_ns + history->record_skew_ns < end_ns;
    }
    return overlaps;
}

static void take_nodes(struct row *graph, struct activity *activity, int64_t shift_ns)
{
    static struct sampler sampler;
    graph->node_weight = settings.sample > 1 ? sampling_weight(&sampler, graph->request) : 0;
    if (settings.sample > 1 && !graph->node_weight)
        return;
    graph->nodes = activity->nodes;
    activity->nodes = NULL;
    int64_t end_ns = graph->gpu_start_ns + graph->exec_ns;
    for (struct node *node = graph->nodes; node; node = node->next) {
        node->end_ns = min_ns(node->end_ns + shift_ns, end_ns);
        node->start_ns = min_ns(node->start_ns + shift_ns, node->end_ns);
    }
}

/* Where a synchronize proves an earlier end, the clock is out and the length still right. */
static void measure(struct row *operation, int64_t end_ns)
{
    struct activity *activity = activity_of(operation);
    if (has_events_too(operation->request)) {
        event_timer.measure(operation, end_ns);
        if (is_whole(operation, activity))
            take_nodes(operation, activity,
                       max_ns(min_ns(end_ns - activity->end_ns, 0),
                              operation->gpu_start_ns - activity->start_ns));
        return;
    }
    int64_t start_ns = max_ns(activity->start_ns + end_ns - activity->end_ns,
                              min_ns(operation->outcome->real_start_ns, end_ns));
    if (end_ns < activity->end_ns + activity->shift_ns)
        operation->request->context->history.record_skew_ns = end_ns - activity->end_ns;
    operation->gpu_start_ns = start_ns;
    operation->exec_ns = end_ns - start_ns;
    operation->queue_ns = max_ns(start_ns - (operation->start_ns + operation->api_ns), 0);
    if (uses_multiprocessors(operation) && ran_beside_another(operation, end_ns))
        operation->tags |= TAG_CONCURRENT;
    if (operation->request->kind == KIND_GRAPH)
        take_nodes(operation, activity, start_ns - activity->start_ns);
}

static void judge_silence(const struct row *operation, const struct activity *activity)
{
    static bool has_heard;
    static unsigned unheard;
    has_heard |= activity != NULL;
    if (!has_heard && operation->request->kind == KIND_KERNEL &&
        !operation->request->context->closed && ++unheard == MOST_KERNELS_UNHEARD)
        client_give_up();
}

static void release(const struct row *operation, int64_t end_ns)
{
    struct lane *lane = operation->lane;
    const struct activity *activity = activity_of(operation);
    judge_silence(operation, activity);
    dropped_records += activity && activity->lacks_times && !operation->request->context->closed;
    records_forget(operation->outcome->first_correlation);
    if (has_events_too(operation->request)) {
        event_timer.release(operation, end_ns);
    } else if (end_ns != UNKNOWN_NS) {
        lane->last_event_ns = max_ns(lane->last_event_ns, end_ns);
        lane_remember(lane, operation->outcome->leave_ns, end_ns);
    } else {
        lane->last_event_ns = UNKNOWN_NS;
        if (operation->place_in_lane == lane->issued - 1) /* it may still be running */
            lane_set_untimed(lane, operation->id);
    }
}

static bool bounds_earlier_work(const struct row *operation)
{
    (void)operation;
    return true;
}

const struct timer cupti_timer = {
    .reserve = reserve,
    .open = open_call,
    .close = close_call,
    .bounds_earlier_work = bounds_earlier_work,
    .end_ns = read_end_ns,
    .ready_ns = ready_ns,
    .measure = measure,
    .release = release,
};
