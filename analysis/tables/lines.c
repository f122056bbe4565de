#include "analysis/tables/lines.h"

#include "analysis/trace/nodes.h"

static struct line_total *total_for(struct map *lines, const struct place *place,
                                    const char *library_site)
{
    const struct source *source = place->cell ? &place->source : &(struct source){0};
    const char *site = place->cell ? source->label : "";
    char *label =
        format_text("%s%s%s", *site ? site : "no line", *library_site ? " > " : "", library_site);
    struct line_total *total = map_obtain(lines, label, strlen(label), sizeof *total);
    if (total->label) {
        free(label);
        return total;
    }
    *total = (struct line_total){
        .label = label,
        .site = copy_text(site),
        .function = copy_text(place->cell ? source->function : ""),
        .file = copy_text(place->cell ? source->path : ""),
        .library_site = copy_text(library_site),
        .line = source->line ? source->line : UNMEASURED,
    };
    return total;
}

/* An origin nearly always has one place. */
struct finder {
    struct map *lines;
    const struct study *study;
    struct line_total **by_place;
    struct found {
        struct line_total *total;
        uint32_t place;
    } * by_origin;
};

static struct line_total *find(struct finder *finder, const struct call *call)
{
    const struct trace *trace = finder->study->trace;
    const struct origins *origins = &finder->study->origins;
    const struct place *place = place_at(trace, call->place);
    uint32_t origin = origins->count ? origin_index(origins, trace, call) : NONE;
    if (origin == NONE || !origins->list[origin].library_line) {
        struct line_total **total = &finder->by_place[call->place];
        return *total ? *total : (*total = total_for(finder->lines, place, ""));
    }
    struct found *found = &finder->by_origin[origin];
    if (!found->total || found->place != call->place)
        *found = (struct found){total_for(finder->lines, place, origins->list[origin].library_line),
                                call->place};
    return found->total;
}

void lines_add(struct map *lines, const struct study *study)
{
    const struct trace *trace = study->trace;
    struct finder finder = {lines, study,
                            allocate_array(trace->places.count, sizeof(struct line_total *)),
                            allocate_array(study->origins.count, sizeof(struct found))};
    EACH_LISTED_CALL(trace, call) {
        bool waits = did_run(call) && is_bound_to_wait(trace, call);
        if (!is_work(call) && !waits)
            continue;
        struct line_total *total = find(&finder, call);
        total->syncs += waits;
        total->launches += is_work(call) && is_launch(call);
        if (is_work(call) && !is_opened(call))
            amount_add(&total->exec_ns, work_sample(trace, call));
    }
    struct node_walk walk = node_walk_of_listed(trace);
    EACH_NODE(&walk, node)
        amount_add(&find(&finder, node)->exec_ns, work_sample(trace, node));
    free(finder.by_place);
    free(finder.by_origin);
}

static int by_demand(const void *left, const void *right)
{
    const struct line_total *a = left, *b = right;
    int order = descending(a->syncs, b->syncs);
    order = order ? order : descending(a->exec_ns.sum, b->exec_ns.sum);
    return order ? order : strcmp(a->label, b->label);
}

void lines_finish(struct map *lines)
{
    map_sort(lines, by_demand);
}

static void release_total(void *record)
{
    struct line_total *total = record;
    free(total->label);
    free(total->site);
    free(total->function);
    free(total->file);
    free(total->library_site);
}

void lines_release(struct map *lines)
{
    map_clear(lines, release_total);
}
