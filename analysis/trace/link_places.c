#include "analysis/trace/link.h"

static void resolve_sites(struct trace *trace)
{
    uint32_t place_count = trace->places.count;
    const char **cells = allocate_array(place_count, sizeof *cells);
    struct source *found = allocate_array(place_count, sizeof *found);
    size_t count = 0;
    for (uint32_t i = 0; i < place_count; i++)
        if (place_at(trace, i)->cell)
            cells[count++] = place_at(trace, i)->cell;
    trace->sources_problem = sources_resolve(trace->sources, cells, count, found);

    count = 0;
    for (uint32_t i = 0; i < place_count; i++) {
        struct place *place = catalog_at(&trace->places, i);
        if (!place->cell)
            continue;
        place->source = found[count++];
        trace->has_sites = true;
        place->native = strstr(place->cell, "+0x");
        trace->python |= strstr(place->cell, ".py:") != NULL;
    }
    free(found);
    free(cells);
}

void link_places(struct trace *trace)
{
    resolve_sites(trace);
    uint32_t *same_as = allocate_array(trace->places.count, sizeof *same_as);
    struct map lines = {0};
    bool any_same = false;
    for (uint32_t i = 0; i < trace->places.count; i++) {
        const struct place *place = place_at(trace, i);
        same_as[i] = i;
        if (!place->source.line)
            continue;
        const char *label = place->source.label;
        uint32_t *first = map_find(&lines, label, strlen(label));
        any_same |= first != NULL;
        if (first)
            same_as[i] = *first;
        else
            *(uint32_t *)map_add(&lines, label, strlen(label), sizeof i) = i;
    }
    for (uint32_t i = 0; any_same && i < trace->call_count; i++)
        trace->calls[i].place = same_as[trace->calls[i].place];
    for (uint32_t i = 0; i < trace->graphs.operations.count; i++)
        operation_at(trace, i)->place = same_as[operation_at(trace, i)->place];
    for (uint32_t i = 0; i < trace->range_count; i++)
        trace->ranges[i].place = same_as[trace->ranges[i].place];
    for (uint32_t i = 0; i < trace->read_count; i++)
        trace->reads[i].place = same_as[trace->reads[i].place];
    for (struct spell *spell = trace->stacks.spells;
         trace->stacks.spell_count && spell < trace->stacks.spells + trace->stacks.spell_count;
         spell++)
        spell->place = spell->place == NONE ? NONE : same_as[spell->place];
    map_clear(&lines, NULL);
    free(same_as);
}
