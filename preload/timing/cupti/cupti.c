#include "preload/timing/cupti/cupti.h"

#include "preload/base/io_thread.h"
#include "preload/base/settings.h"
#include "preload/buffer/call_buffer.h"
#include "preload/timing/cupti/client.h"
#include "preload/timing/cupti/records.h"
#include "preload/timing/cupti/tuning.h"
#include "preload/timing/lanes.h"
#include "preload/timing/sampling.h"

/* Calls that had returned by then have all the records that they will get. */
static int64_t settled_ns;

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

static bool an_ending_is_overdue(int64_t now)
{
    static int64_t since_ns;
    bool is_ending = false;
    for (const struct context *context = all_contexts(); context; context = context->next)
        is_ending |= context->closing && !context->closed;
    since_ns = !is_ending ? 0 : since_ns ? since_ns : now;
    return is_ending && now - since_ns > FORCE_BEFORE_END_NS;
}

/* A long queue of graphs holds many buffers too, but keeps giving the oldest back. */
static int64_t stuck_for_ns(struct lent_buffers lent, int64_t now)
{
    static int64_t oldest_ns, since_ns;
    if (lent.oldest_ns != oldest_ns)
        since_ns = now;
    oldest_ns = lent.oldest_ns;
    return now - since_ns;
}

void cupti_ask_for_records(bool is_urgent)
{
    static int64_t flushed_ns;
    struct lent_buffers lent = records_lent();
    int64_t now = now_ns(), stuck_ns = stuck_for_ns(lent, now);
    bool by_force = an_ending_is_overdue(now);
    by_force |= stuck_ns > WITHHELD_TOO_LONG_NS && call_buffer_is_half_full();
    by_force |= stuck_ns > MANY_WITHHELD_TOO_LONG_NS && lent.count > MAX_WITHHELD_BUFFERS;
    /* Each flush leaves a buffer part full, and all of those are withheld behind a long kernel. */
    int64_t pause_ns =
        max_ns(RECORD_FLUSH_EVERY_NS, lent.count > 1 ? stuck_ns / NEGLIGIBLE_SHARE : 0);
    bool is_due = lent.count && (by_force || is_urgent || now - flushed_ns >= pause_ns);
    flushed_ns = is_due ? now : flushed_ns;
    int64_t known_until_ns = settled_ns;
    watchdog_enter_driver();
    client_collect(!is_due ? NO_FLUSH : by_force ? BY_FORCE : WHAT_HAS_FINISHED);
    client_rest(known_until_ns);
    watchdog_leave_driver();
}

void cupti_take_in_records(int64_t swept_ns)
{
    records_expire(swept_ns - UNCLAIMED_RECORD_NS);
    settled_ns = records_take_in();
}

/* The runtime makes some calls in several parts. Other threads' numbers can lie between theirs. */
static struct activity *activity_of(const struct call_outcome *outcome)
{
    struct activity *whole = records_find(outcome->first_correlation);
    for (uint32_t id = outcome->first_correlation;
         whole && outcome->last_correlation && id++ != outcome->last_correlation;) {
        const struct activity *part = records_find(id);
        if (part && part->stream == whole->stream) {
            whole->end_ns = max_ns(whole->end_ns, part->end_ns);
            whole->lacks_times |= part->lacks_times;
            records_forget(id);
        }
    }
    return whole;
}

static bool is_whole(const struct row *operation, const struct activity *activity)
{
    bool may_have_several = operation->request->kind != KIND_KERNEL;
    return activity && !activity->lacks_times &&
           !(may_have_several && (operation->request->enter_ns < records_dropped_ns ||
                                  operation->outcome->real_end_ns > settled_ns));
}

/* CUPTI's clock can be out by microseconds, but no work starts before its call. */
static int64_t lateness_ns(const struct row *operation, const struct activity *activity)
{
    return max_ns(operation->outcome->real_start_ns - activity->start_ns, 0);
}

static int64_t read_end_ns(struct row *operation, int64_t now)
{
    const struct context *context = operation->request->context;
    if (operation->outcome->real_end_ns > settled_ns && !context->closed)
        return NOT_YET_TOLD;
    if (has_events_too(operation->request))
        return event_timer.end_ns(operation, now);
    const struct activity *activity = activity_of(operation->outcome);
    if (is_whole(operation, activity))
        return activity->end_ns + lateness_ns(operation, activity);
    /* At an exit it stays on its lane, where a synchronize can still prove that it had ended. */
    bool may_be_running = activity ? activity->lacks_times : context->closed;
    return may_be_running && context->closing && !context->gone ? NEVER : UNKNOWN_NS;
}

static int64_t ready_ns(const struct row *operation)
{
    if (has_events_too(operation->request))
        return event_timer.ready_ns(operation);
    int64_t start_ns = activity_of(operation->outcome)->start_ns;
    int64_t previous_end_ns = operation->lane->last_event_ns;
    if (!(operation->request->traits & FOLLOWS_UNKNOWN) && previous_end_ns != UNKNOWN_NS)
        return min_ns(previous_end_ns, start_ns);
    bool has_waited_unseen =
        operation->awaited_unknown || start_ns > operation->outcome->real_end_ns;
    return has_waited_unseen ? start_ns : min_ns(operation->awaited_end_ns, start_ns);
}

static bool uses_multiprocessors(const struct row *operation)
{
    return operation->request->kind == KIND_KERNEL || operation->request->kind == KIND_GRAPH;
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
        overlaps = activity && !activity->lacks_times && activity->start_ns < end_ns;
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
    struct activity *activity = activity_of(operation->outcome);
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
    const struct activity *activity = activity_of(operation->outcome);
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
