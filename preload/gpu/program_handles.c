#include "preload/gpu/program_handles.h"

static struct handle_table events, graphs;
static _Atomic uint32_t last_event_number, last_graph_number;

static void give_number(_Atomic uint32_t *number, _Atomic uint32_t *last)
{
    uint32_t none = 0;
    if (!*number)
        atomic_compare_exchange_strong(number, &none, ++*last);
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
