#include "analysis/trace/link.h"

#include "analysis/support/order.h"

/* A library that waits for its own copy does so at once. Without sites, only that gives it away. */
#define COPY_TO_SYNC_NS (200 * US)
#define UNSITED_COPY_TO_SYNC_NS (20 * US)

static struct keyed *order_of_calls(struct trace *trace)
{
    struct keyed *order = allocate_array(trace->call_count, sizeof *order);
    const struct call *call = trace->calls;
    for (uint32_t i = 0; i < trace->call_count; i++, call = next_call(call)) {
        order[i] = (struct keyed){call->start_ns, (uint32_t)call->id, i};
        trace->first_started += call->start_ns == UNMEASURED;
    }
    order_sort(order, trace->call_count);
    return order;
}

/* Brings a place its call, once all before it have theirs. The permutation's cycle is turned in
 * place: a second copy would double the memory. */
static struct call *settle(struct call *calls, struct keyed *order, uint32_t first)
{
    if (order[first].index == first)
        return &calls[first];
    struct call held = calls[first];
    uint32_t to = first;
    for (uint32_t from; (from = order[to].index) != first; to = from) {
        calls[to] = calls[from];
        order[to].index = to;
    }
    calls[to] = held;
    order[to].index = to;
    return &calls[first];
}

struct found_range {
    int64_t id;
    uint32_t index;
};

static void link_range(struct trace *trace, struct call *call, struct found_range *recent)
{
    if (call->range_id != recent->id)
        *recent = (struct found_range){call->range_id, find_range(trace, call->range_id)};
    call->range = recent->index;
    call->next_in_lane = NONE;
}

static int by_time(const void *left, const void *right)
{
    const struct clock_read *a = left, *b = right;
    int order = descending(b->start_ns, a->start_ns);
    return order ? order : descending(b->id, a->id);
}

static void link_event(struct trace *trace, struct call *call, uint32_t *latest_records)
{
    if (has_trait(trace, call, RECORDS_EVENT) && call->record != NONE && did_run(call))
        latest_records[call->record] = trace->record_count++;
    call->record = call->record == NONE ? NONE : latest_records[call->record];
    call->since = call->since == NONE ? NONE : latest_records[call->since];
}

/* `tensor.cpu()` and `.item()` are an asynchronous copy and then a stream synchronize. */
static bool ends_copy(const struct trace *trace, const struct call *call, const struct call *copy)
{
    if (call->kind != KIND_SYNC || (call->tags & TAG_POLL) || copy->kind != KIND_MEMCPY ||
        !did_run(copy) || copy->lane != call->lane || (copy->marks & BEFORE_CLOCK) ||
        !has_trait(trace, copy, NAMED_ASYNC))
        return false;
    int64_t gap_ns = call->start_ns - return_ns(copy);
    if (place_at(trace, call->place)->cell)
        return call->place == copy->place && gap_ns < COPY_TO_SYNC_NS;
    return trace->python && gap_ns - or_zero(copy->self_ns) < UNSITED_COPY_TO_SYNC_NS;
}

static void link_copy(const struct trace *trace, struct call *call, struct call *previous)
{
    if (has_trait(trace, call, UPLOADS | DOWNLOADS) && !has_trait(trace, call, NAMED_ASYNC))
        call->marks |= SYNCHRONOUS;
    if (previous && ends_copy(trace, call, previous)) {
        previous->marks |= SYNCHRONOUS;
        call->marks |= ENDS_COPY;
        call->place = previous->place;
    }
}

/* All that changes every call is done in one walk, since each such walk writes a trace that is in
 * a temporary file to the disk again. */
void link_calls(struct trace *trace, uint32_t event_count)
{
    struct found_range recent = {UNMEASURED, NONE};
    for (uint32_t i = 0; i < trace->stall_count; i++) {
        link_range(trace, &trace->stalls[i].call, &recent);
        link_range(trace, &trace->stalls[i].holder, &recent);
    }
    struct keyed *order = order_of_calls(trace);
    for (uint32_t i = 0; i < trace->first_started; i++)
        link_range(trace, settle(trace->calls, order, i), &recent);
    sort_array(trace->reads, trace->read_count, sizeof *trace->reads, by_time);

    struct call **thread_tails = allocate_array(trace->threads.count, sizeof(struct call *));
    struct call **lane_tails = allocate_array(trace->lanes.count, sizeof(struct call *));
    uint32_t *latest_records = allocate_array(event_count, sizeof *latest_records);
    memset(latest_records, 0xFF, event_count * sizeof *latest_records);
    trace->specials = allocate_array(trace->call_count / SPECIALS_IN_WORD + 1, sizeof(uint64_t));
    uint32_t read = 0;
    for (uint32_t i = trace->first_started; i <= trace->call_count; i++) {
        struct call *call = i < trace->call_count ? settle(trace->calls, order, i) : NULL;
        int64_t now_ns = call ? call->start_ns : INT64_MAX;
        for (; read < trace->read_count && trace->reads[read].start_ns <= now_ns; read++)
            if (thread_tails[trace->reads[read].thread])
                thread_tails[trace->reads[read].thread]->marks |= BEFORE_CLOCK;
        if (!call)
            break;
        fetch_ahead(call);
        link_range(trace, call, &recent);
        call->marks |= SELECTED | LISTED; /* until a filter says otherwise */
        trace->specials[i / SPECIALS_IN_WORD] |= (uint64_t)is_special(call) << i % SPECIALS_IN_WORD;
        if (names_events(call))
            link_event(trace, call, latest_records);
        link_copy(trace, call, thread_tails[call->thread]);
        thread_tails[call->thread] = call;
        if (is_work(call) || is_on_gpu(call)) {
            if (lane_tails[call->lane])
                lane_tails[call->lane]->next_in_lane = i;
            lane_tails[call->lane] = call;
        }
    }
    free(latest_records);
    free(lane_tails);
    free(thread_tails);
    free(order);
    link_graph_updates(trace);
    link_pool_releases(trace);
    link_held_copies(trace);
}
