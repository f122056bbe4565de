#include "analysis/trace/nodes.h"

#include <math.h>

/* Launches that have one replay, and whose nodes would differ only in their times. */
struct launch_group {
    const struct call *launch;
    int64_t exec_ns;
    uint32_t count;
    bool borrows;
};

struct call node_as_call(const struct trace *trace, const struct call *launch,
                         const struct graph_node *node)
{
    const struct call *operation = operation_at(trace, node->operation);
    bool is_captured = !(operation->tags & TAG_BORROWED);
    unsigned marks = launch->marks & (SELECTED | LISTED);
    if (marks)
        marks |= operation->marks & LISTED;
    return (struct call){
        .id = launch->id,
        .start_ns = launch->start_ns,
        .api_ns = UNMEASURED,
        .self_ns = UNMEASURED,
        .blocked_ns = UNMEASURED,
        .exec_ns = node->exec_ns,
        .gpu_start_ns = node->start_ns,
        .queue_ns = UNMEASURED,
        .bytes = operation->bytes,
        .range = launch->range,
        .next_in_lane = NONE,
        .shape = operation->shape,
        .weight = 1,
        .label = operation->label,
        .place = (is_captured ? operation : launch)->place,
        .thread = launch->thread,
        .lane = launch->lane,
        .context = (is_captured ? operation : launch)->context,
        .tags = operation->tags,
        .kind = operation->kind,
        .marks = (marks | IN_GRAPH) & 0xFFFU,
    };
}

void node_walk_add(struct node_walk *walk, const struct call *launch)
{
    if (!is_opened(launch))
        return;
    const struct trace *trace = walk->trace;
    const uint32_t key[] = {launch->replay, launch->place, launch->context,
                            launch->range == NONE ? NONE : trace->ranges[launch->range].node,
                            launch->marks & (SELECTED | LISTED)};
    struct launch_group *group = map_obtain(&walk->groups, key, sizeof key, sizeof *group);
    bool is_own = has_own_nodes(trace, launch);
    if (!group->count++ || is_own)
        group->launch = launch;
    group->exec_ns += launch->exec_ns;
    group->borrows |= !is_own;
}

struct node_walk node_walk_of_listed(const struct trace *trace)
{
    struct node_walk walk = {.trace = trace, .only_listed = true};
    EACH_SPECIAL_CALL(trace, call)
        if (call->marks & SELECTED)
            node_walk_add(&walk, call);
    return walk;
}

static bool advance(struct node_walk *walk)
{
    const struct graph_node *nodes = walk->trace->graphs.nodes;
    if (walk->group) {
        const struct replay *replay = replay_of(walk->trace, walk->launch);
        if (++walk->node < nodes + replay->first + replay->count)
            return true;
    }
    walk->group = walk->group ? map_next(walk->group) : map_first(&walk->groups);
    if (!walk->group)
        return false;
    walk->launch = walk->group->launch;
    walk->node = nodes + replay_of(walk->trace, walk->launch)->first;
    return true;
}

const struct call *node_walk_next(struct node_walk *walk)
{
    const struct trace *trace = walk->trace;
    struct call *call = &walk->call;
    while (advance(walk)) {
        *call = node_as_call(trace, walk->launch, walk->node);
        if (walk->only_listed && !(call->marks & LISTED))
            continue;
        walk->operation = operation_at(trace, walk->node->operation);
        if (walk->group->borrows) {
            int64_t lent_ns = trace->calls[replay_of(trace, walk->launch)->launch].exec_ns;
            double stretch = (double)walk->group->exec_ns / walk->group->count / (double)lent_ns;
            call->weight = walk->group->count;
            call->exec_ns = (int64_t)fmin((double)call->exec_ns * stretch + 0.5, 0x1p62);
            call->marks |= GUESSED_GPU;
        }
        return call;
    }
    map_clear(&walk->groups, NULL);
    return NULL;
}
