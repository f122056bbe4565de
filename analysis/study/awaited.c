#include "analysis/study/awaited.h"

#include "analysis/study/tally.h"
#include "analysis/study/thresholds.h"
#include "analysis/trace/nodes.h"

/* To index a call takes about as long as so many visits. */
#define VISITS_PER_CALL 16
/* Of more kernels than this that end together, the first is quicker to find lane by lane. */
#define MOST_COMPARED_ENDERS 32

void awaited_start(struct awaited *awaited, const struct trace *trace)
{
    *awaited = (struct awaited){
        .trace = trace,
        .seen_to = trace->calls + trace->first_started,
        .record_lanes = allocate_array(trace->record_count, sizeof(uint32_t)),
        .busy_in_tracks = allocate_array(trace->devices.count, sizeof *awaited->busy_in_tracks),
        .visits_left = (int64_t)trace->call_count * VISITS_PER_CALL,
    };
    busy_lanes_start(&awaited->busy, trace);
}

static void append(struct numbers *numbers, uint32_t number)
{
    numbers->list = make_room(numbers->list, numbers->count, sizeof number);
    numbers->list[numbers->count++] = number;
}

static bool is_indexed(const struct awaited *awaited, uint32_t lane)
{
    return awaited->index && work_index_covers(awaited->index, lane);
}

static void index_work(struct awaited *awaited, const struct call *work, const struct call *waiter)
{
    if (!is_indexed(awaited, work->lane) || gpu_end_ns(work) <= waiter->start_ns)
        return;
    work_index_add(awaited->index, work);
    if (awaited->earlier_only && (work->marks & SYNCHRONOUS))
        append(&awaited->own_copies[work->thread], (uint32_t)(work - awaited->trace->calls));
}

static void begin_index(struct awaited *awaited, const struct call *waiter)
{
    const struct trace *trace = awaited->trace;
    awaited->index = work_index_new(trace, awaited->whole_graphs, awaited->tells_enders);
    awaited->own_copies = allocate_array(trace->threads.count, sizeof *awaited->own_copies);
    for (const struct call *call = trace->calls + trace->first_started; call < awaited->seen_to;
         call++)
        if (is_on_gpu(call))
            index_work(awaited, call, waiter);
    for (uint32_t i = 0; i < awaited->busy.count; i++)
        if (!is_indexed(awaited, awaited->busy.list[i]))
            append(&awaited->walked_lanes, awaited->busy.list[i]);
}

static uint32_t *busy_in_track_of(const struct awaited *awaited, uint32_t lane)
{
    uint8_t track = awaited->lane_tracks ? awaited->lane_tracks[lane] : 0;
    return &awaited->busy_in_tracks[lane_at(awaited->trace, lane)->device][track];
}

static void see_work(struct awaited *awaited, const struct call *work, const struct call *waiter)
{
    index_work(awaited, work, waiter);
    if (!busy_lanes_add(&awaited->busy, work))
        return;
    ++*busy_in_track_of(awaited, work->lane);
    if (awaited->index && !is_indexed(awaited, work->lane))
        append(&awaited->walked_lanes, work->lane);
}

static void catch_up(struct awaited *awaited, const struct call *waiter)
{
    if (!awaited->index && awaited->visits_left < 0)
        begin_index(awaited, waiter);
    for (const struct call *call; (call = awaited->seen_to) < waiter; awaited->seen_to++) {
        if (is_on_gpu(call))
            see_work(awaited, call, waiter);
        else if (call->kind == KIND_EVENT && call->record != NONE &&
                 has_trait(awaited->trace, call, RECORDS_EVENT))
            awaited->record_lanes[call->record] = call->lane;
    }
    struct busy_lanes *busy = &awaited->busy;
    busy_lanes_advance(busy, waiter);
    for (uint32_t i = 0; i < busy->idled_count; i++)
        --*busy_in_track_of(awaited, busy->idled[i].index);
    struct numbers *walked = &awaited->walked_lanes;
    for (uint32_t i = busy->idled_count ? walked->count : 0; i-- > 0;)
        if (busy->oldest[walked->list[i]] == NONE)
            walked->list[i] = walked->list[--walked->count];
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
static int64_t walk_lane(struct awaited *awaited, uint32_t lane, const struct call *waiter,
                         struct map *tally, const struct call **ender)
{
    const struct trace *trace = awaited->trace;
    int64_t until_ns = waiter->start_ns + waited_ns(waiter), explained_ns = 0;
    for (uint32_t i = awaited->busy.oldest[lane]; i < waiter - trace->calls;
         i = trace->calls[i].next_in_lane) {
        const struct call *call = &trace->calls[i];
        awaited->visits_left--;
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

/* The busy lanes that are not in the index. */
static struct numbers lanes_to_walk(struct awaited *awaited)
{
    awaited->visits_left -= awaited->busy.count;
    return awaited->index ? awaited->walked_lanes
                          : (struct numbers){awaited->busy.list, awaited->busy.count};
}

static void hide_own_copies(struct awaited *awaited, const struct call *waiter, bool are_hidden)
{
    if (!awaited->index || !(waiter->marks & ENDS_COPY))
        return;
    struct numbers *copies = &awaited->own_copies[waiter->thread];
    for (uint32_t i = copies->count; i-- > 0;) {
        const struct call *copy = &awaited->trace->calls[copies->list[i]];
        if (gpu_end_ns(copy) <= waiter->start_ns)
            copies->list[i] = copies->list[--copies->count];
        else
            work_index_hide(awaited->index, copy, are_hidden);
    }
}

/* If its own stream was mostly idle, that was itself waiting for others. */
static bool waits_for_own_only(struct awaited *awaited, const struct call *waiter, uint32_t own)
{
    return lane_at(awaited->trace, own)->stream != UNMEASURED && awaited->busy.count > 1 &&
           reaches(is_indexed(awaited, own) ? work_index_lane_ns(awaited->index, own, waiter)
                                            : walk_lane(awaited, own, waiter, NULL, NULL),
                   BOUND_PERCENT, waited_ns(waiter));
}

void awaited_tally(struct awaited *awaited, const struct call *waiter, struct map *tally)
{
    if (waiter < awaited->seen_to || waited_ns(waiter) == 0)
        return;
    catch_up(awaited, waiter);
    hide_own_copies(awaited, waiter, true);
    uint32_t own = own_lane(awaited, waiter);
    awaited->scope = (struct work_scope){own, !waits_for_own_only(awaited, waiter, own)};
    if (awaited->index)
        work_index_tally(awaited->index, awaited->scope, waiter, tally);
    if (awaited->scope.whole_device) {
        struct numbers lanes = lanes_to_walk(awaited);
        for (uint32_t i = 0; i < lanes.count; i++)
            if (share_device(awaited->trace, lanes.list[i], own))
                walk_lane(awaited, lanes.list[i], waiter, tally, NULL);
    } else if (!is_indexed(awaited, own)) {
        walk_lane(awaited, own, waiter, tally, NULL);
    }
    hide_own_copies(awaited, waiter, false);
}

static const struct call *ender_in_lane(struct awaited *awaited, uint32_t lane,
                                        const struct call *waiter)
{
    const struct call *ender = NULL;
    if (is_indexed(awaited, lane))
        work_index_enders(awaited->index, (struct work_scope){lane, false}, waiter, &ender, 1);
    else
        walk_lane(awaited, lane, waiter, NULL, &ender);
    return ender;
}

/* Of two that are equally close: the one in the waiter's lane, or in the earlier of the list. */
static const struct call *closer(const struct awaited *awaited, const struct call *waiter,
                                 const struct call *a, const struct call *b)
{
    if (!a || !b)
        return a ? a : b;
    if (miss_ns(a, waiter) != miss_ns(b, waiter))
        return miss_ns(a, waiter) < miss_ns(b, waiter) ? a : b;
    if (a->lane == b->lane)
        return a < b ? a : b;
    uint32_t own = awaited->scope.lane;
    if (a->lane == own || b->lane == own)
        return a->lane == own ? a : b;
    return awaited->busy.places[a->lane] < awaited->busy.places[b->lane] ? a : b;
}

static const struct call *ender_in_index(struct awaited *awaited, const struct call *waiter)
{
    uint32_t own = awaited->scope.lane;
    const struct call *tied[MOST_COMPARED_ENDERS], *ender = NULL;
    size_t count = work_index_enders(awaited->index, (struct work_scope){own, true}, waiter, tied,
                                     COUNT_OF(tied));
    for (size_t i = 0; i < count; i++)
        ender = closer(awaited, waiter, ender, tied[i]);
    for (uint32_t i = 0; count == COUNT_OF(tied) && i <= awaited->busy.places[ender->lane]; i++)
        if (share_device(awaited->trace, awaited->busy.list[i], own))
            ender = closer(awaited, waiter, ender,
                           ender_in_lane(awaited, awaited->busy.list[i], waiter));
    return ender;
}

const struct call *awaited_ender(struct awaited *awaited, const struct call *waiter)
{
    uint32_t own = awaited->scope.lane;
    const struct call *ender = ender_in_lane(awaited, own, waiter);
    if (ender && miss_ns(ender, waiter) <= SAME_MOMENT_NS)
        return ender;
    /* Its own lane can take most of a wait, and yet another end it. */
    if (awaited->index)
        ender = closer(awaited, waiter, ender, ender_in_index(awaited, waiter));
    struct numbers lanes = lanes_to_walk(awaited);
    for (uint32_t i = 0; i < lanes.count; i++)
        if (share_device(awaited->trace, lanes.list[i], own))
            ender = closer(awaited, waiter, ender, ender_in_lane(awaited, lanes.list[i], waiter));
    return ender;
}

uint64_t awaited_tracks(const struct awaited *awaited)
{
    if (!awaited->scope.whole_device)
        return UINT64_C(1) << awaited->lane_tracks[awaited->scope.lane];
    uint32_t device = lane_at(awaited->trace, awaited->scope.lane)->device;
    uint64_t tracks = 0;
    for (unsigned track = 0; track < AWAITED_TRACKS; track++)
        tracks |= (uint64_t)(awaited->busy_in_tracks[device][track] > 0) << track;
    return tracks;
}

void awaited_release(struct awaited *awaited)
{
    for (uint32_t i = 0; awaited->own_copies && i < awaited->trace->threads.count; i++)
        free(awaited->own_copies[i].list);
    free(awaited->own_copies);
    free(awaited->walked_lanes.list);
    work_index_free(awaited->index);
    busy_lanes_release(&awaited->busy);
    free(awaited->record_lanes);
    free(awaited->busy_in_tracks);
}
