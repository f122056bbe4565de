/* Turns the times of an operation's events into its time on the GPU. */
#include "preload/timing/events/calibration.h"
#include "preload/timing/thinning.h"

int64_t execution_ready_ns(const struct row *operation)
{
    if (operation->outcome->start_event)
        return operation->start_event_ns;
    /* With calls from two threads at once, the event before ours may come after our work. */
    if (operation->overlapped)
        return lane_settled_before(operation->lane, operation->request->enter_ns);
    return operation->lane->last_event_ns;
}

/* Then our end event found the stream idle, and the call's return is the better witness. */
static bool ended_in_call(const struct row *operation)
{
    return (operation->request->traits & ENDS_BEFORE_RETURN) &&
           operation->end_event_ns <= operation->outcome->closed_ns + SLOW_CALL_NS;
}

int64_t execution_end_ns(const struct row *operation)
{
    const struct call_outcome *outcome = operation->outcome;
    if (!outcome->end_event)
        return max_ns(execution_ready_ns(operation), outcome->real_end_ns);
    if (ended_in_call(operation))
        return outcome->real_end_ns;
    return max_ns(operation->end_event_ns, outcome->real_start_ns);
}

static bool starts_after_return(const struct row *operation)
{
    return (operation->request->traits & STARTS_AFTER_RETURN) && !operation->outcome->more_parts;
}

static int64_t begin_ns(const struct row *operation, const struct calibration *bias)
{
    const struct call_outcome *outcome = operation->outcome;
    int64_t ready_ns = max_ns(execution_ready_ns(operation), 0);
    /* A small memset or copy is quicker than an empty kernel, so a kernel's bias would leave
     * nothing. */
    if (starts_after_return(operation) && operation->request->kind != KIND_KERNEL)
        return max_ns(ready_ns + bias->pair_ns, outcome->real_end_ns);
    if (starts_after_return(operation))
        return max_ns(ready_ns + bias->queued_ns, outcome->real_end_ns + bias->idle_ns);
    /* With the end taken from the host's clock, an anchor's error would enter through the start. */
    if (ended_in_call(operation) && !operation->awaited_end_ns && !operation->awaited_unknown)
        ready_ns = 0;
    if (!(operation->request->tags & TAG_BLOCKING))
        return max_ns(ready_ns + bias->pair_ns, outcome->real_start_ns);
    int64_t from_ns = max_ns(ready_ns, outcome->real_start_ns);
    return from_ns + calibration_blocking_ns(bias, outcome->real_end_ns - from_ns);
}

/* Noise can put a tiny kernel's beginning after its end, but none is quicker than an empty one. */
static int64_t latest_begin_ns(const struct row *operation, int64_t end,
                               const struct calibration *bias)
{
    int64_t least_ns = operation->request->kind == KIND_KERNEL ? bias->empty_ns : 0;
    return min_ns(max_ns(end - least_ns, operation->outcome->real_start_ns), end);
}

static bool host_stalled(const struct row *operation, int64_t end)
{
    const struct call_outcome *outcome = operation->outcome;
    return !ended_in_call(operation) &&
           outcome->closed_ns - outcome->real_end_ns > STALLED_RECORD_NS &&
           end <= outcome->closed_ns + CLOCK_SLACK_NS;
}

/* A kernel of a microsecond or so is over before even a prompt end event arrives. */
static bool outran_end_event(const struct row *operation, int64_t end)
{
    return operation->request->kind == KIND_KERNEL && starts_after_return(operation) &&
           end < operation->outcome->closed_ns + LATE_EVENT_NS;
}

/* How much of the bracket may have been the host's doing. */
static int64_t host_time_inside_ns(const struct row *operation, int64_t begin, int64_t end)
{
    if (ended_in_call(operation))
        return 0;
    if (operation->host_stalled)
        return end - begin;
    if (starts_after_return(operation))
        return 0;
    /* A pair on an idle stream takes in the call itself. */
    return operation->outcome->real_end_ns - begin;
}

/* Events cost the GPU time only where it had a backlog. */
static int64_t gpu_cost_ns(const struct row *operation, int64_t begin,
                           const struct calibration *bias)
{
    if (begin <= operation->outcome->closed_ns + bias->idle_ns)
        return 0;
    return bias->event_ns + (operation->outcome->start_event ? bias->pair_ns : 0);
}

static bool is_upper_bound(const struct row *operation, int64_t begin, int64_t end)
{
    return operation->overlapped || operation->loose_clock ||
           (operation->request->tags & TAG_PAGEABLE) ||
           execution_ready_ns(operation) == UNKNOWN_NS ||
           host_time_inside_ns(operation, begin, end) > (end - begin) / NEGLIGIBLE_SHARE;
}

/* Operations finish here in the order in which they ended. So one that overlaps ours has either
 * finished since ours began, or is now first in its lane and has begun. */
static bool ran_beside_another(const struct row *operation, int64_t begin, int64_t end,
                               const struct calibration *bias)
{
    struct context *context = operation->request->context;
    if (events_of(context)->last_kernel_end_ns > begin + CLOCK_SLACK_NS &&
        events_of(context)->last_kernel_stream != operation->request->stream)
        return true;
    for (const struct lane *lane = busy_lanes; lane; lane = lane->busy_next) {
        const struct row *other = lane->operations;
        if (other == operation || lane->key.context != context || !other->outcome ||
            !uses_multiprocessors(other))
            continue;
        int64_t ready_ns = execution_ready_ns(other);
        if (ready_ns != UNKNOWN_NS && begin_ns(other, bias) < end - CLOCK_SLACK_NS)
            return true;
        /* Under sampling, one that was queued all the while had untimed work running ahead. */
        if (other->request->weight > 1 && other->outcome->closed_ns < begin)
            return true;
    }
    return false;
}

void execution_measure(struct row *operation, int64_t end_ns)
{
    static const struct calibration no_bias;
    const struct calibration *bias = calibration_of(operation->request->context->device);
    if (!bias) {
        bias = &no_bias;
        operation->tags |= TAG_UPPER_BOUND;
    }
    int64_t begin = min_ns(begin_ns(operation, bias), latest_begin_ns(operation, end_ns, bias));
    operation->gpu_start_ns = begin;
    operation->exec_ns = end_ns - begin;
    operation->queue_ns = max_ns(begin - (operation->start_ns + operation->api_ns), 0);
    operation->gpu_cost_ns = bias == &no_bias ? UNKNOWN_NS : gpu_cost_ns(operation, begin, bias);
    operation->host_stalled = host_stalled(operation, end_ns);
    if (is_upper_bound(operation, begin, end_ns))
        operation->tags |= TAG_UPPER_BOUND;
    /* It took anything from an empty kernel's time to the reading. The middle is least wrong. */
    if (!(operation->tags & TAG_UPPER_BOUND) && outran_end_event(operation, end_ns))
        operation->exec_ns = min_ns(operation->exec_ns, (operation->exec_ns + bias->empty_ns) / 2);
    /* Under sampling, only our start event can tell that there was a kernel to overlap. */
    if ((operation->request->traits & OVERLAPS_PREVIOUS) && operation->outcome->start_event &&
        operation->start_event_ns > operation->outcome->real_end_ns)
        operation->tags |= TAG_SERIALIZED;
    if (!uses_multiprocessors(operation))
        return;
    if (operation->request->thinning == THINNED_IN_CROWD ||
        ran_beside_another(operation, begin, end_ns, bias))
        operation->tags |= TAG_CONCURRENT;
    struct context_events *events = events_of(operation->request->context);
    events->last_kernel_end_ns = end_ns;
    events->last_kernel_stream = operation->request->stream;
}
