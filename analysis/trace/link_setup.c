/* Tells apart what only looks like start-up, a wait for the GPU, or the profiler's own time. */
#include "analysis/trace/link.h"

#include "analysis/support/order.h"

/* A thread that waits for the driver's lock goes on this soon after the holder's call returns. */
#define RELEASE_NS MS
/* A synchronize has this much time of its own only if it unmaps memory. */
#define UNMAPPING_NS (50 * US)

static bool is_setup_of(const struct trace *trace, const struct call *call, const char *part)
{
    return call->kind == KIND_SETUP && has_in_api(trace, call, part);
}

static bool edits_graph(const struct trace *trace, const struct call *call)
{
    return (call->tags & TAG_CAPTURED) || is_setup_of(trace, call, "apture") ||
           is_setup_of(trace, call, "ExecUpdate");
}

/* A capture makes a new graph if an instantiation follows it. If instead a graph that has run
 * before is launched next, it only served to update that one. */
void link_graph_updates(struct trace *trace)
{
    bool *updates = allocate_array(trace->threads.count, sizeof *updates);
    for (uint32_t i = trace->call_count; i-- > trace->first_started;) {
        if (!is_special_at(trace, i))
            continue;
        struct call *call = &trace->calls[i];
        if (call->kind == KIND_GRAPH && did_run(call))
            updates[call->thread] = !(call->tags & TAG_FIRST);
        else if (is_setup_of(trace, call, "Instantiate"))
            updates[call->thread] = false;
        else if (is_setup_of(trace, call, "ExecUpdate"))
            updates[call->thread] = !(call->tags & TAG_FAILED);
        if (updates[call->thread] && call->kind != KIND_GRAPH && edits_graph(trace, call))
            call->marks |= UPDATES_GRAPH;
    }
    free(updates);
}

/* A pool gives its memory back in the next synchronize, unless it is told to keep it. */
void link_pool_releases(struct trace *trace)
{
    if (!any_has_traits(trace, FREES | NAMED_ASYNC))
        return;
    bool has_freed = false;
    EACH_SPECIAL_CALL(trace, call) {
        has_freed |= has_trait(trace, call, FREES) && has_trait(trace, call, NAMED_ASYNC);
        if (call->kind != KIND_SYNC)
            continue;
        if (has_freed && call->blocked_ns != UNMEASURED && unblocked_ns(call) >= UNMAPPING_NS)
            call->marks |= RELEASES_POOL;
        has_freed = false;
    }
}

/* The driver keeps its lock while these wait for the GPU. A synchronize lets go of it. */
static bool may_hold_driver(const struct call *call)
{
    return call->start_ns != UNMEASURED && call->api_ns >= STALL_NS &&
           (call->kind == KIND_SETUP || call->kind == KIND_MEMORY || (call->tags & TAG_FIRST));
}

struct holders {
    const struct call *calls;
    struct keyed *returns; /* in order */
    size_t count;
};

/* The other thread's call that ended with a stall, and lasted for most of it; or NULL. */
static const struct call *holder_of(struct holders holders, const struct call *call,
                                    int64_t from_ns, int64_t to_ns)
{
    size_t i = COUNT_BELOW(struct keyed, key, holders.returns, holders.count, to_ns - RELEASE_NS);
    for (; i < holders.count && holders.returns[i].key <= to_ns + RELEASE_NS; i++) {
        const struct call *holder = &holders.calls[holders.returns[i].index];
        if (holder->thread != call->thread && 2 * (to_ns - holder->start_ns) >= to_ns - from_ns)
            return holder;
    }
    return NULL;
}

static void list_stall(struct trace *trace, struct stall stall)
{
    trace->stalls = make_room(trace->stalls, trace->stall_count, sizeof *trace->stalls);
    trace->stalls[trace->stall_count++] = stall;
}

static void add_stall(struct trace *trace, struct call *call, const struct call *holder,
                      int64_t time_ns)
{
    call->blocked_ns = or_zero(call->blocked_ns) + time_ns;
    call->marks |= STALLED;
    list_stall(trace, (struct stall){*call, *holder, time_ns, false});
}

/* The profiler's event before a call, or after it, meets the lock that the call would have met. */
static void examine(struct trace *trace, struct holders holders, struct call *call)
{
    int64_t self_ns = call->self_ns, start_ns = call->start_ns, end_ns = return_ns(call);
    const struct call *holder;
    if (self_ns >= STALL_NS && (holder = holder_of(holders, call, start_ns - self_ns, start_ns))) {
        call->start_ns = least(most(start_ns - self_ns, holder->start_ns), start_ns);
    } else if (self_ns >= STALL_NS &&
               (holder = holder_of(holders, call, end_ns, end_ns + self_ns))) {
        end_ns += self_ns;
    } else {
        if (unblocked_ns(call) >= STALL_NS && call->blocked_ns <= 0 &&
            (holder = holder_of(holders, call, start_ns, end_ns)))
            add_stall(trace, call, holder, end_ns - most(start_ns, holder->start_ns));
        return;
    }
    int64_t moved_ns = or_zero(end_ns - call->start_ns - call->api_ns);
    call->api_ns += moved_ns;
    call->self_ns -= moved_ns;
    trace->stalled_self_ns += moved_ns;
    add_stall(trace, call, holder, moved_ns);
}

void link_stalls(struct trace *trace, const uint32_t *lengthy, uint32_t count)
{
    struct holders holders = {trace->calls, NULL, 0};
    for (uint32_t i = 0; trace->threads.count > 1 && i < count; i++) {
        const struct call *call = &trace->calls[lengthy[i]];
        if (!may_hold_driver(call))
            continue;
        holders.returns = make_room(holders.returns, holders.count, sizeof *holders.returns);
        holders.returns[holders.count++] =
            (struct keyed){.key = return_ns(call), .index = lengthy[i]};
    }
    order_sort(holders.returns, holders.count);
    for (uint32_t i = 0; holders.count && i < count; i++) {
        struct call *call = &trace->calls[lengthy[i]];
        if ((is_work(call) || call->kind == KIND_EVENT) && !is_one_time(call) &&
            !(call->tags & (TAG_PAGEABLE | TAG_QUEUE_FULL)) && call->start_ns != UNMEASURED &&
            call->api_ns != UNMEASURED)
            examine(trace, holders, call);
    }
    free(holders.returns);
}

static bool loads_on_created_stream(const struct trace *trace)
{
    EACH_SPECIAL_CALL(trace, call)
        if (call->kind == KIND_KERNEL && (call->tags & TAG_FIRST) &&
            lane_at(trace, call->lane)->stream > 0)
            return true;
    return false;
}

/* A load may also return at once, and leave its kernel to wait for the work before it. Copies on
 * any stream then wait too. */
void link_held_copies(struct trace *trace)
{
    if (trace->threads.count < 2 || trace->lanes.count < 2 || !loads_on_created_stream(trace))
        return;
    const struct call *loader = NULL;
    int64_t *ready_ns = allocate_array(trace->lanes.count, sizeof *ready_ns);
    EACH_CALL(trace, call) {
        if (call->kind == KIND_EVENT && has_trait(trace, call, WAITS_FOR_EVENT))
            ready_ns[call->lane] = INT64_MAX; /* its next work has a reason to wait */
        if (!is_on_gpu(call))
            continue;
        int64_t held_ns = call->gpu_start_ns - most(return_ns(call), ready_ns[call->lane]);
        ready_ns[call->lane] = gpu_end_ns(call);
        if (call->kind == KIND_KERNEL && (call->tags & TAG_FIRST))
            loader = call;
        if (!loader || call->kind != KIND_MEMCPY || call->thread == loader->thread ||
            call->lane == loader->lane || held_ns < STALL_NS ||
            llabs(call->gpu_start_ns - loader->gpu_start_ns) > RELEASE_NS ||
            lane_at(trace, call->lane)->stream <= 0 || lane_at(trace, loader->lane)->stream <= 0)
            continue;
        list_stall(trace, (struct stall){*call, *loader, held_ns, true});
    }
    free(ready_ns);
}
