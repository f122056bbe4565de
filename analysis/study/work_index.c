#include "analysis/study/work_index.h"

#include "analysis/study/tally.h"
#include "analysis/support/coverage.h"
#include "analysis/support/levels.h"
#include "analysis/trace/nodes.h"

/* A scope's work of one name. */
struct group {
    struct coverage coverage;
    uint32_t label;
    int64_t end_ns;
    bool is_live;
    struct group *next_live;
};

/* What is kept for a lane or a device. */
struct holding {
    struct group *live;  /* those that may not have ended */
    struct coverage all; /* of a lane */
    struct keyed *ends;  /* in order */
    size_t end_count;
    /* A level for each of those, which is free from its work's start, once that is launched. */
    struct levels forwards, backwards;
    bool is_left_out;
};

struct work_index {
    const struct trace *trace;
    bool whole_graphs;
    struct holding *holdings; /* the lanes, and then the devices */
    struct map groups;
    uint32_t (*places)[2]; /* of each call, among the ends of its lane and device; or NULL */
};

enum change {
    HIDE = -1,
    EXPECT,
    ADD
};

static struct holding *holding_of(const struct work_index *index, struct work_scope scope)
{
    const struct trace *trace = index->trace;
    return &index->holdings[scope.whole_device
                                ? trace->lanes.count + lane_at(trace, scope.lane)->device
                                : scope.lane];
}

static void cover(struct coverage *coverage, int64_t from_ns, int64_t to_ns, enum change change)
{
    if (change == EXPECT)
        coverage_expect(coverage, from_ns, to_ns);
    else
        coverage_add(coverage, from_ns, to_ns, change);
}

static void change_groups(struct work_index *index, uint32_t lane, uint32_t label, int64_t from_ns,
                          int64_t to_ns, enum change change)
{
    for (int wide = 0; wide < 2 && from_ns < to_ns; wide++) {
        struct holding *holding = holding_of(index, (struct work_scope){lane, wide});
        const uint32_t key[] = {(uint32_t)(holding - index->holdings), label};
        struct group *group = map_obtain(&index->groups, key, sizeof key, sizeof *group);
        cover(&group->coverage, from_ns, to_ns, change);
        if (change != ADD)
            continue;
        group->label = label;
        group->end_ns = most(group->end_ns, to_ns);
        if (!group->is_live) {
            group->is_live = true;
            group->next_live = holding->live;
            holding->live = group;
        }
    }
}

static void change_work(struct work_index *index, const struct call *work, enum change change)
{
    const struct trace *trace = index->trace;
    int64_t from_ns = work->gpu_start_ns, to_ns = gpu_end_ns(work);
    cover(&index->holdings[work->lane].all, from_ns, to_ns, change);
    if (!is_opened(work) || index->whole_graphs) {
        change_groups(index, work->lane, work->label, from_ns, to_ns, change);
        return;
    }
    EACH_NODE_OF(trace, replay_of(trace, work), node)
    {
        change_groups(index, work->lane, operation_at(trace, node->operation)->label,
                      most(node->start_ns, from_ns), least(node_end_ns(node), to_ns), change);
    }
}

static void leave_out_lanes(struct work_index *index)
{
    const struct trace *trace = index->trace;
    const struct call **tails = allocate_array(trace->lanes.count, sizeof(struct call *));
    EACH_CALL(trace, call) {
        if (!is_on_gpu(call))
            continue;
        const struct call *tail = tails[call->lane];
        tails[call->lane] = call;
        index->holdings[call->lane].is_left_out |=
            (is_opened(call) && !index->whole_graphs && !has_own_nodes(trace, call)) ||
            (tail &&
             (call->gpu_start_ns < tail->gpu_start_ns || gpu_end_ns(call) < gpu_end_ns(tail)));
    }
    free(tails);
}

static void expect_end(struct holding *holding, struct keyed end)
{
    holding->ends = make_room(holding->ends, holding->end_count, sizeof end);
    holding->ends[holding->end_count++] = end;
}

static void set_start(struct holding *holding, size_t place, int64_t start_ns)
{
    levels_occupy(&holding->forwards, place, start_ns);
    levels_occupy(&holding->backwards, holding->end_count - 1 - place, start_ns);
}

static void order_ends(struct work_index *index)
{
    const struct trace *trace = index->trace;
    index->places = allocate_array(trace->call_count, sizeof *index->places);
    for (uint32_t i = 0; i < trace->lanes.count + trace->devices.count; i++) {
        struct holding *holding = &index->holdings[i];
        order_sort(holding->ends, holding->end_count);
        for (uint32_t place = 0; place < holding->end_count; place++) {
            index->places[holding->ends[place].index][i >= trace->lanes.count] = place;
            set_start(holding, place, INT64_MAX);
        }
    }
}

struct work_index *work_index_new(const struct trace *trace, bool whole_graphs, bool with_ends)
{
    struct work_index *index = allocate_zeroed(sizeof *index);
    *index =
        (struct work_index){trace, whole_graphs,
                            .holdings = allocate_array(trace->lanes.count + trace->devices.count,
                                                       sizeof(struct holding))};
    leave_out_lanes(index);
    EACH_CALL(trace, call) {
        if (!is_on_gpu(call) || !work_index_covers(index, call->lane))
            continue;
        change_work(index, call, EXPECT);
        for (int wide = 0; with_ends && wide < 2; wide++)
            expect_end(holding_of(index, (struct work_scope){call->lane, wide}),
                       (struct keyed){gpu_end_ns(call), .index = (uint32_t)(call - trace->calls)});
    }
    if (with_ends)
        order_ends(index);
    return index;
}

static void release_group(void *record)
{
    coverage_clear(&((struct group *)record)->coverage);
}

void work_index_free(struct work_index *index)
{
    if (!index)
        return;
    for (uint32_t i = 0; i < index->trace->lanes.count + index->trace->devices.count; i++) {
        struct holding *holding = &index->holdings[i];
        coverage_clear(&holding->all);
        free(holding->ends);
        levels_clear(&holding->forwards);
        levels_clear(&holding->backwards);
    }
    map_clear(&index->groups, release_group);
    free(index->holdings);
    free(index->places);
    free(index);
}

bool work_index_covers(const struct work_index *index, uint32_t lane)
{
    return !index->holdings[lane].is_left_out;
}

void work_index_add(struct work_index *index, const struct call *work)
{
    change_work(index, work, ADD);
    for (int wide = 0; index->places && wide < 2; wide++)
        set_start(holding_of(index, (struct work_scope){work->lane, wide}),
                  index->places[work - index->trace->calls][wide], work->gpu_start_ns);
}

void work_index_hide(struct work_index *index, const struct call *work, bool is_hidden)
{
    change_work(index, work, is_hidden ? HIDE : ADD);
}

static int64_t wait_end_ns(const struct call *waiter)
{
    return waiter->start_ns + waited_ns(waiter);
}

int64_t work_index_lane_ns(const struct work_index *index, uint32_t lane, const struct call *waiter)
{
    return coverage_within(&index->holdings[lane].all, waiter->start_ns, wait_end_ns(waiter));
}

void work_index_tally(struct work_index *index, struct work_scope scope, const struct call *waiter,
                      struct map *tally)
{
    for (struct group **link = &holding_of(index, scope)->live, *group; (group = *link);) {
        group->is_live = group->end_ns > waiter->start_ns;
        if (!group->is_live) {
            *link = group->next_live;
            continue;
        }
        int64_t time_ns = coverage_within(&group->coverage, waiter->start_ns, wait_end_ns(waiter));
        if (time_ns > 0)
            tally_add(tally, label_title(label_at(index->trace, group->label)), time_ns);
        link = &group->next_live;
    }
}

static size_t ends_before(const struct holding *holding, int64_t time_ns)
{
    return COUNT_BELOW(struct keyed, key, holding->ends, holding->end_count, time_ns);
}

size_t work_index_enders(const struct work_index *index, struct work_scope scope,
                         const struct call *waiter, const struct call **enders, size_t room)
{
    const struct holding *holding = holding_of(index, scope);
    const struct keyed *ends = holding->ends;
    int64_t until_ns = wait_end_ns(waiter), miss_ns = INT64_MAX;
    size_t count = holding->end_count, middle = ends_before(holding, until_ns);
    size_t before = levels_first_free(&holding->backwards, count - middle, until_ns - 1);
    size_t after = levels_first_free(&holding->forwards, middle, until_ns - 1);
    if (before < count && ends[count - 1 - before].key > waiter->start_ns)
        miss_ns = until_ns - ends[count - 1 - before].key;
    if (after < count)
        miss_ns = least(miss_ns, ends[after].key - until_ns);
    if (miss_ns == INT64_MAX)
        return 0;

    size_t found = 0;
    for (size_t at = ends_before(holding, most(until_ns - miss_ns, waiter->start_ns + 1));
         found < room; at++) {
        at = levels_first_free(&holding->forwards, at, until_ns - 1);
        if (at >= count || ends[at].key - until_ns > miss_ns)
            break;
        enders[found++] = &index->trace->calls[ends[at].index];
    }
    return found;
}
