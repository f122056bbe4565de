#include "analysis/trace/trace.h"

bool any_has_traits(const struct trace *trace, unsigned traits)
{
    for (uint32_t i = 0; i < trace->labels.count; i++)
        if ((label_at(trace, i)->traits & traits) == traits)
            return true;
    return false;
}

bool any_is_of_kind(const struct trace *trace, enum trace_kind kind)
{
    for (uint32_t i = 0; i < trace->labels.count; i++)
        if (label_at(trace, i)->kind == kind)
            return true;
    return false;
}

const char *site_of(const struct trace *trace, uint32_t place)
{
    return place_at(trace, place)->cell ? place_at(trace, place)->source.label : "";
}

const char *function_of(const struct trace *trace, uint32_t place)
{
    return place_at(trace, place)->cell ? place_at(trace, place)->source.function : "";
}

const char *range_name(const struct trace *trace, uint32_t range)
{
    while (range != NONE && (label_at(trace, trace->ranges[range].label)->traits & LIBRARY_RANGE))
        range = trace->ranges[range].parent;
    return range == NONE ? "" : label_at(trace, trace->ranges[range].label)->name;
}

const char *place_name(const struct trace *trace, const struct call *call)
{
    const struct source *source = &place_at(trace, call->place)->source;
    return source->line ? source->label : label_title(label_at(trace, call->label));
}

const struct call *next_call_or_pending(const struct trace *trace, struct call_cursor *cursor)
{
    while (cursor->pending < trace->pending_count &&
           trace->pending[cursor->pending].call.start_ns == UNMEASURED)
        cursor->pending++;
    uint32_t index = trace->first_started + cursor->calls;
    const struct call *call = index < trace->call_count ? &trace->calls[index] : NULL;
    if (cursor->pending < trace->pending_count &&
        (!call || trace->pending[cursor->pending].call.start_ns < call->start_ns))
        return &trace->pending[cursor->pending++].call;
    cursor->calls += call != NULL;
    return call;
}

static void release_place(void *record)
{
    struct place *place = record;
    free(place->cell);
    free(place->library_line);
}

static void release_graphs(struct graphs *graphs)
{
    for (uint32_t i = 0; i < graphs->count; i++)
        free(graphs->list[i].contents);
    free(graphs->list);
    free(graphs->replays);
    free(graphs->nodes);
    catalog_clear(&graphs->operations, NULL);
}

void trace_release(struct trace *trace)
{
    free(trace->calls);
    free(trace->specials);
    free(trace->pending);
    free(trace->ranges);
    free(trace->reads);
    free(trace->stalls);
    labels_clear(&trace->labels);
    catalog_clear(&trace->places, release_place);
    catalog_clear(&trace->lanes, NULL);
    catalog_clear(&trace->threads, NULL);
    catalog_clear(&trace->devices, NULL);
    catalog_clear(&trace->range_tree, NULL);
    resources_release(&trace->resources);
    stacks_release(&trace->stacks);
    release_graphs(&trace->graphs);
    collectives_release(&trace->collectives);
    sources_free(trace->sources);
    free(trace->sources_problem);
}
