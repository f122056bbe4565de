#include "analysis/trace/link.h"

#include "analysis/support/containers.h"
#include "analysis/trace/nodes.h"

#include <inttypes.h>

/* Puts each launch's nodes together, in place. Gives where each launch's begin, and then their end.
 * The caller frees it. */
static uint32_t *group_nodes(struct graphs *graphs, uint32_t launches)
{
    struct graph_node *nodes = graphs->nodes;
    uint32_t *firsts = allocate_array((size_t)launches + 1, sizeof *firsts);
    uint32_t *nexts = allocate_array(launches, sizeof *nexts);
    for (uint32_t i = 0; i < graphs->node_count; i++)
        firsts[nodes[i].launch + 1]++;
    for (uint32_t i = 0; i < launches; i++)
        firsts[i + 1] += nexts[i] = firsts[i];
    for (uint32_t i = 0; i < launches; i++) {
        while (nexts[i] < firsts[i + 1]) {
            struct graph_node node = nodes[nexts[i]];
            nodes[nexts[i]] = nodes[nexts[node.launch]];
            nodes[nexts[node.launch]++] = node;
        }
    }
    free(nexts);
    return firsts;
}

static int by_start(const void *left, const void *right)
{
    const struct graph_node *a = left, *b = right;
    int order = descending(b->start_ns, a->start_ns);
    return order ? order : descending(a->exec_ns, b->exec_ns);
}

static void add_alone(struct graph_node *node, int64_t from_ns, int64_t to_ns)
{
    if (to_ns > from_ns)
        node->alone += (float)(to_ns - from_ns) / (float)node->exec_ns;
}

/* Only the node that ends last so far can be alone: from when the others end to the next start. */
static void measure(struct replay *replay, struct graph_node *nodes, const struct call *launch)
{
    sort_array(nodes, replay->count, sizeof *nodes, by_start);
    struct graph_node *last = NULL;
    int64_t alone_from_ns = 0, end_ns = launch->gpu_start_ns;
    for (struct graph_node *node = nodes; node < nodes + replay->count; node++) {
        int64_t to_ns = node_end_ns(node), last_end_ns = last ? node_end_ns(last) : 0;
        node->alone = 0;
        add_alone(last, alone_from_ns, least(last_end_ns, node->start_ns));
        alone_from_ns = most(most(alone_from_ns, node->start_ns), least(last_end_ns, to_ns));
        last = last && last_end_ns >= to_ns ? last : node;
        replay->exec_ns += node->exec_ns;
        to_ns = least(to_ns, gpu_end_ns(launch));
        replay->busy_ns += or_zero(to_ns - most(end_ns, node->start_ns));
        end_ns = most(end_ns, to_ns);
    }
    if (last)
        add_alone(last, alone_from_ns, node_end_ns(last));
}

static bool may_open(const struct call *call)
{
    return call->kind == KIND_GRAPH && call->start_ns != UNMEASURED && is_on_gpu(call) &&
           call->weight == 1;
}

/* Some of a launch's nodes would pass for all that it holds, so those are left out. */
static void find_replays(struct trace *trace, struct catalog *launches)
{
    struct graphs *graphs = &trace->graphs;
    uint32_t known = launches->count, *firsts = group_nodes(graphs, known);
    graphs->unplaced += graphs->node_count;
    bool has_graphs = any_is_of_kind(trace, KIND_GRAPH);
    for (struct call *call = trace->calls; has_graphs && call < trace->calls + trace->call_count;
         call = next_call(call)) {
        if (call->kind != KIND_GRAPH)
            continue;
        uint32_t recorded = call->replay;
        uint32_t at = known ? catalog_number(launches, &call->id, sizeof call->id, 0) : NONE;
        call->replay = 0;
        if (at >= known || !may_open(call) || firsts[at + 1] - firsts[at] < recorded)
            continue;
        graphs->replays = make_room(graphs->replays, graphs->replay_count, sizeof *graphs->replays);
        struct replay *replay = &graphs->replays[graphs->replay_count];
        *replay = (struct replay){.launch = (uint32_t)(call - trace->calls),
                                  .first = firsts[at],
                                  .count = firsts[at + 1] - firsts[at]};
        measure(replay, graphs->nodes + replay->first, call);
        call->replay = ++graphs->replay_count;
        graphs->unplaced -= replay->count;
    }
    free(firsts);
}

/* FNV-1a. A graph's symbol is made of these, so they must not change. */
static uint64_t hash_on(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* What it is and how large, but not where it was captured, which changes with any edit. */
static uint64_t hash_operation(const struct trace *trace, const struct call *operation)
{
    const struct label *label = label_at(trace, operation->label);
    const char *identity = *label->symbol ? label->symbol : label->name;
    uint64_t hash = hash_on(UINT64_C(0xcbf29ce484222325), identity, strlen(identity));
    if (operation->kind == KIND_KERNEL) {
        const struct shape_key *shape = &shape_at(trace, operation->shape)->key;
        hash = hash_on(hash, shape->grid, sizeof shape->grid);
        hash = hash_on(hash, shape->block, sizeof shape->block);
    }
    hash = hash_on(hash, &operation->bytes, sizeof operation->bytes);
    return hash ^ hash >> 32;
}

/* Of one label. An update or a condition can change what a graph runs, so its launches vote. */
struct identity {
    uint64_t hash;
    int64_t lead;
    uint32_t graph; /* plus 1 */
};

/* Branches start in any order, so a launch's hash is a sum. */
static struct identity *identify(const struct trace *trace)
{
    const struct graphs *graphs = &trace->graphs;
    struct identity *identities = allocate_array(trace->labels.count, sizeof *identities);
    uint64_t *hashes = allocate_array(graphs->operations.count, sizeof *hashes);
    for (uint32_t i = 0; i < graphs->operations.count; i++)
        hashes[i] = hash_operation(trace, operation_at(trace, i));
    for (uint32_t i = 0; i < graphs->replay_count; i++) {
        struct identity *identity = &identities[trace->calls[graphs->replays[i].launch].label];
        uint64_t hash = 0;
        EACH_NODE_OF(trace, &graphs->replays[i], node)
        hash += hashes[node->operation];
        identity->hash = identity->lead ? identity->hash : hash;
        identity->lead += identity->hash == hash ? 1 : -1;
    }
    free(hashes);
    return identities;
}

static void add_graph(struct trace *trace, const struct replay *replay, uint64_t hash)
{
    struct graphs *graphs = &trace->graphs;
    uint32_t number = trace->calls[replay->launch].label;
    uint32_t place = operation_at(trace, graphs->nodes[replay->first].operation)->place;
    graphs->list = make_room(graphs->list, graphs->count, sizeof *graphs->list);
    graphs->list[graphs->count++] =
        (struct graph){.label = number, .first_place = place_at(trace, place)->cell ? place : NONE};
    struct label *label = catalog_at(&trace->labels, number);
    free(label->symbol);
    label->symbol = format_text("g%016" PRIx64, hash);
}

/* Graphs that hold the same go by the name of the first. */
static void merge_graphs(struct trace *trace, struct identity *identities)
{
    struct graphs *graphs = &trace->graphs;
    struct catalog hashes = {0};
    for (uint32_t i = 0; i < graphs->replay_count; i++) {
        struct replay *replay = &graphs->replays[i];
        struct identity *identity = &identities[trace->calls[replay->launch].label];
        if (!identity->graph) {
            identity->graph =
                catalog_number(&hashes, &identity->hash, sizeof identity->hash, 0) + 1;
            if (identity->graph > graphs->count)
                add_graph(trace, replay, identity->hash);
            graphs->list[identity->graph - 1].instances++;
        }
        replay->graph = identity->graph - 1;
    }
    catalog_clear(&hashes, NULL);
    for (struct call *call = trace->calls; call < trace->calls + trace->call_count; call++)
        if (identities[call->label].graph)
            call->label = graphs->list[identities[call->label].graph - 1].label;
}

/* A first launch pays for the graph's upload, so it is the last choice. */
static int64_t distance_to(const struct trace *trace, const struct call *call, uint32_t replay)
{
    if (!replay)
        return INT64_MAX;
    const struct call *lender = &trace->calls[trace->graphs.replays[replay - 1].launch];
    return lender->tags & TAG_FIRST ? INT64_MAX - 1 : llabs(lender - call);
}

static void borrow_nodes(struct trace *trace, int64_t until_ns, bool from_later)
{
    uint32_t *lenders = allocate_array(trace->labels.count, sizeof *lenders);
    for (uint32_t i = 0; i < trace->call_count; i++) {
        struct call *call = &trace->calls[from_later ? trace->call_count - 1 - i : i];
        uint32_t *lender = &lenders[call->label];
        if (has_own_nodes(trace, call))
            *lender = call->exec_ns ? call->replay : *lender;
        else if (may_open(call) && (until_ns == UNMEASURED || call->start_ns < until_ns) &&
                 distance_to(trace, call, *lender) < distance_to(trace, call, call->replay))
            call->replay = *lender;
        trace->graphs.has_borrowers |= is_opened(call) && !has_own_nodes(trace, call);
    }
    free(lenders);
}

static void add_content(struct graph *graph, struct map *known, uint32_t label, int64_t exec_ns)
{
    const uint32_t key[] = {graph->label, label};
    uint32_t *number = map_obtain(known, key, sizeof key, sizeof *number);
    if (!*number) {
        graph->contents = make_room(graph->contents, graph->content_count, sizeof *graph->contents);
        graph->contents[graph->content_count] = (struct content){label, 0};
        *number = ++graph->content_count;
    }
    graph->contents[*number - 1].exec_ns += exec_ns;
}

static void sum_up(struct trace *trace)
{
    struct graphs *graphs = &trace->graphs;
    struct map known = {0};
    for (uint32_t i = 0; i < graphs->replay_count; i++) {
        const struct replay *replay = &graphs->replays[i];
        const struct call *launch = &trace->calls[replay->launch];
        graphs->list[replay->graph].span_ns += launch->exec_ns;
        EACH_NODE_OF(trace, replay, node)
        {
            struct call *operation = operation_at(trace, node->operation);
            add_content(&graphs->list[replay->graph], &known, operation->label, node->exec_ns);
            *operation = node_as_call(trace, launch, node);
            operation->marks = IN_GRAPH; /* only the filter of names lists it */
        }
    }
    map_clear(&known, NULL);
}

void link_graphs(struct trace *trace, struct catalog *launches, int64_t until_ns)
{
    find_replays(trace, launches);
    if (!trace->graphs.replay_count)
        return;
    struct identity *identities = identify(trace);
    merge_graphs(trace, identities);
    free(identities);
    borrow_nodes(trace, until_ns, false);
    borrow_nodes(trace, until_ns, true);
    sum_up(trace);
}
