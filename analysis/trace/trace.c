#include "analysis/trace/trace.h"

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

static void release_place(void *record)
{
    struct place *place = record;
    free(place->cell);
}

void trace_release(struct trace *trace)
{
    free(trace->calls);
    free(trace->ranges);
    free(trace->reads);
    labels_clear(&trace->labels);
    catalog_clear(&trace->places, release_place);
    catalog_clear(&trace->lanes, NULL);
    catalog_clear(&trace->threads, NULL);
    catalog_clear(&trace->devices, NULL);
    sources_free(trace->sources);
    free(trace->sources_problem);
}
