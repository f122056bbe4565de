#include "preload/gpu/program_handles.h"

#include "preload/base/tuning.h"
#include "preload/gpu/driver.h"

#include <stdlib.h>

static struct handle_table events, graphs;
static _Atomic uint64_t last_event_number, last_graph_number;

/* In a long run they can come round again, but never to 0. */
static void give_number(_Atomic uint32_t *number, _Atomic uint64_t *last)
{
    uint32_t none = 0;
    if (!*number)
        atomic_compare_exchange_strong(number, &none, (uint32_t)((*last)++ % UINT32_MAX) + 1);
}

struct program_event *program_event_for(const void *handle)
{
    struct program_event *event =
        handle ? handle_table_entry(&events, handle, sizeof *event) : NULL;
    if (event)
        give_number(&event->number, &last_event_number);
    return event;
}

struct program_graph *program_graph_for(const void *handle)
{
    struct program_graph *graph =
        handle ? handle_table_entry(&graphs, handle, sizeof *graph) : NULL;
    if (graph)
        give_number(&graph->number, &last_graph_number);
    return graph;
}

static bool is_other_work(CUgraphNode node, int depth);

/* Also true if that cannot be told. NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static bool holds_other_work(CUgraph graph, int depth)
{
    size_t count = 0;
    if (!driver.graph_get_nodes || !driver.node_get_type || !driver.node_get_graph ||
        depth > MAX_GRAPH_DEPTH || driver.graph_get_nodes(graph, NULL, &count) != CUDA_SUCCESS)
        return true;
    CUgraphNode *nodes = count ? calloc(count, sizeof(CUgraphNode)) : NULL;
    bool has_other = !nodes || driver.graph_get_nodes(graph, nodes, &count) != CUDA_SUCCESS;
    for (size_t i = 0; i < count && !has_other; i++)
        has_other = is_other_work(nodes[i], depth);
    free(nodes);
    return has_other;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool is_other_work(CUgraphNode node, int depth)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_HOST;
    CUgraph child = NULL;
    driver.node_get_type(node, &type);
    if (type == CU_GRAPH_NODE_TYPE_GRAPH)
        return driver.node_get_graph(node, &child) != CUDA_SUCCESS ||
               holds_other_work(child, depth + 1);
    return type != CU_GRAPH_NODE_TYPE_KERNEL && type != CU_GRAPH_NODE_TYPE_MEMCPY &&
           type != CU_GRAPH_NODE_TYPE_MEMSET && type != CU_GRAPH_NODE_TYPE_EMPTY;
}

void program_graph_examine(const void *handle, void *graph)
{
    struct program_graph *entry = handle_table_entry(&graphs, handle, sizeof *entry);
    if (entry)
        entry->holds_other_work = holds_other_work(graph, 0);
}

void program_event_forget(const void *handle)
{
    struct program_event *event = handle_table_entry(&events, handle, sizeof *event);
    if (event)
        event->number = 0;
}

void program_graph_forget(const void *handle)
{
    struct program_graph *graph = handle_table_entry(&graphs, handle, sizeof *graph);
    if (graph) {
        graph->number = 0;
        graph->launched = false;
    }
}
