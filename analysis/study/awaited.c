#include "analysis/study/awaited.h"

#include "analysis/study/tally.h"
#include "analysis/study/thresholds.h"
#include "analysis/trace/nodes.h"

void awaited_start(struct awaited *awaited, const struct trace *trace)
{
    *awaited = (struct awaited){
        .trace = trace,
        .seen_to = trace->calls + trace->first_started,
        .oldest = allocate_array(trace->lanes.count, sizeof(uint32_t)),
        .busy_lanes = allocate_array(trace->lanes.count, sizeof(uint32_t)),
        .lanes = allocate_array(trace->lanes.count, sizeof(uint32_t)),
        .record_lanes = allocate_array(trace->record_count, sizeof(uint32_t)),
    };
    memset(awaited->oldest, 0xFF, trace->lanes.count * sizeof(uint32_t));
}

static void catch_up(struct awaited *awaited, const struct call *waiter)
{
    const struct trace *trace = awaited->trace;
    for (const struct call *call; (call = awaited->seen_to) < waiter; awaited->seen_to++) {
        if (is_on_gpu(call) && awaited->oldest[call->lane] == NONE) {
            awaited->oldest[call->lane] = (uint32_t)(call - trace->calls);
            awaited->busy_lanes[awaited->busy_count++] = call->lane;
        } else if (call->kind == KIND_EVENT && call->record != NONE &&
                   has_trait(trace, call, RECORDS_EVENT)) {
            awaited->record_lanes[call->record] = call->lane;
        }
    }
    for (uint32_t i = 0; i < awaited->busy_count;) {
        uint32_t *oldest = &awaited->oldest[awaited->busy_lanes[i]];
        while (*oldest < waiter - trace->calls &&
               (!is_on_gpu(&trace->calls[*oldest]) ||
                gpu_end_ns(&trace->calls[*oldest]) <= waiter->start_ns))
            *oldest = trace->calls[*oldest].next_in_lane;
        if (*oldest < waiter - trace->calls) {
            i++;
            continue;
        }
        *oldest = NONE;
        awaited->busy_lanes[i] = awaited->busy_lanes[--awaited->busy_count];
    }
}

static int64_t miss_ns(const struct call *work, const struct call *waiter)
{
    return llabs(gpu_end_ns(work) - waiter->start_ns - waited_ns(waiter));
}

/* A launch with no nodes of its own is taken to spend its time as its graph usually does. */
static void tally_nodes(struct map *tally, const struct trace *trace, const struct call *launch,
                        int64_t from_ns, int64_t time_ns)
{
    const struct graph *graph = graph_of(trace, launch);
    const struct replay *replay = replay_of(trace, launch);
    if (!has_own_nodes(trace, launch)) {
        for (uint32_t i = 0; i < graph->content_count; i++)
            tally_add(tally, label_title(label_at(trace, graph->contents[i].label)),
                      scale(graph->contents[i].exec_ns, time_ns, graph->span_ns));
        return;
    }
    EACH_NODE_OF(trace, replay, node)
    {
        int64_t own_ns =
            least(node_end_ns(node), from_ns + time_ns) - most(node->start_ns, from_ns);
        uint32_t label = operation_at(trace, node->operation)->label;
        if (own_ns > 0)
            tally_add(tally, label_title(label_at(trace, label)), own_ns);
    }
}

/* Gives how much of the wait the lane explains. `tally` and `ender` may be NULL. */
static int64_t walk_lane(const struct awaited *awaited, uint32_t lane, const struct call *waiter,
                         struct map *tally, const struct call **ender)
{
    const struct trace *trace = awaited->trace;
    int64_t until_ns = waiter->start_ns + waited_ns(waiter), explained_ns = 0;
    for (uint32_t i = awaited->oldest[lane]; i < waiter - trace->calls;
         i = trace->calls[i].next_in_lane) {
        const struct call *call = &trace->calls[i];
        bool own_copy = (waiter->marks & ENDS_COPY) && (call->marks & SYNCHRONOUS) &&
                        call->thread == waiter->thread;
        if (!is_on_gpu(call) || (own_copy && awaited->earlier_only))
            continue;
        if (call->gpu_start_ns >= until_ns)
            break;
        int64_t time_ns =
            least(gpu_end_ns(call), until_ns) - most(call->gpu_start_ns, waiter->start_ns);
        if (time_ns > 0 && tally && is_opened(call) && !awaited->whole_graphs)
            tally_nodes(tally, trace, call, most(call->gpu_start_ns, waiter->start_ns), time_ns);
        else if (time_ns > 0 && tally)
            tally_add(tally, label_title(label_at(trace, call->label)), time_ns);
        if (ender && (!*ender || miss_ns(call, waiter) < miss_ns(*ender, waiter)))
            *ender = call;
        explained_ns += up_to(time_ns, until_ns - explained_ns);
    }
    return explained_ns;
}

/* The call's lane, or that in which its event was recorded. */
static uint32_t own_lane(const struct awaited *awaited, const struct call *waiter)
{
    bool for_event = waiter->kind == KIND_SYNC && waiter->record != NONE;
    return for_event ? awaited->record_lanes[waiter->record] : waiter->lane;
}

static bool share_device(const struct trace *trace, uint32_t lane, uint32_t other)
{
    return lane_at(trace, lane)->device == lane_at(trace, other)->device;
}

void awaited_tally(struct awaited *awaited, const struct call *waiter, struct map *tally)
{
    if (waiter < awaited->seen_to || waited_ns(waiter) == 0)
        return;
    catch_up(awaited, waiter);
    uint32_t own = own_lane(awaited, waiter);
    /* If its own stream was mostly idle, that was itself waiting for others. */
    bool own_only =
        lane_at(awaited->trace, own)->stream != UNMEASURED && awaited->busy_count > 1 &&
        reaches(walk_lane(awaited, own, waiter, NULL, NULL), BOUND_PERCENT, waited_ns(waiter));
    awaited->lane_count = 0;
    for (uint32_t i = 0; i < awaited->busy_count; i++) {
        uint32_t lane = awaited->busy_lanes[i];
        if (own_only ? lane == own : share_device(awaited->trace, lane, own))
            walk_lane(awaited, awaited->lanes[awaited->lane_count++] = lane, waiter, tally, NULL);
    }
}

const struct call *awaited_ender(const struct awaited *awaited, const struct call *waiter)
{
    uint32_t own = own_lane(awaited, waiter);
    const struct call *ender = NULL;
    walk_lane(awaited, own, waiter, NULL, &ender);
    if (ender && miss_ns(ender, waiter) <= SAME_MOMENT_NS)
        return ender;
    /* Its own lane can take most of a wait, and yet another end it. */
    for (uint32_t i = 0; i < awaited->busy_count; i++)
        if (share_device(awaited->trace, awaited->busy_lanes[i], own))
            walk_lane(awaited, awaited->busy_lanes[i], waiter, NULL, &ender);
    return ender;
}

void awaited_release(struct awaited *awaited)
{
    free(awaited->oldest);
    free(awaited->busy_lanes);
    free(awaited->record_lanes);
    free(awaited->lanes);
}
