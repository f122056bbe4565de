/* Adds calls up by place, for the rules to pick from. */
#include "analysis/findings/rules.h"

struct suspect *suspects_new(const struct study *study)
{
    return allocate_array(study->trace->places.count, sizeof(struct suspect));
}

void suspect_add(struct suspect *suspect, const struct call *call, int64_t time_ns)
{
    if (!suspect->count++)
        suspect->first = call;
    suspect->last = call;
    suspect->time_ns += time_ns;
    if (!suspect->worst || time_ns > suspect->worst_ns) {
        suspect->worst = call;
        suspect->worst_ns = time_ns;
    }
}

void suspect_add_node(struct suspect *suspect, const struct node_walk *walk)
{
    const struct call *node = &walk->call;
    suspect_add(suspect, walk->operation, node->exec_ns);
    suspect->count += node->weight - 1;
    suspect->time_ns += node->exec_ns * (node->weight - 1);
    suspect->last = walk->launch;
}

static int by_time(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    int order = descending(a->time_ns, b->time_ns);
    return order ? order : (a->first > b->first) - (a->first < b->first);
}

size_t suspects_rank(const struct study *study, struct suspect *suspects)
{
    size_t count = 0;
    for (uint32_t place = 0; place < study->trace->places.count; place++)
        if (suspects[place].count)
            suspects[count++] = suspects[place];
    sort_array(suspects, count, sizeof *suspects, by_time);
    return count;
}

size_t suspects_worst(const struct study *study, struct suspect *sorted[SORT_COUNT],
                      struct suspect worst[FINDINGS_PER_KIND * SORT_COUNT])
{
    size_t count = 0;
    for (enum sort sort = 0; sort < SORT_COUNT; sort++) {
        size_t ranked = suspects_rank(study, sorted[sort]);
        for (size_t i = 0; i < ranked && i < FINDINGS_PER_KIND; i++)
            worst[count++] = sorted[sort][i];
        free(sorted[sort]);
    }
    sort_array(worst, count, sizeof *worst, by_time);
    return count < FINDINGS_PER_KIND ? count : FINDINGS_PER_KIND;
}

char *suspects_text(const struct trace *trace, const struct suspect *suspects, size_t count,
                    size_t shown)
{
    struct map sites = {0};
    for (size_t i = 0; i < count; i++) {
        const char *line = place_at(trace, suspects[i].first->place)->library_line;
        tally_add(&sites, line ? line : place_name(trace, suspects[i].first), suspects[i].time_ns);
    }
    tally_sort(&sites);
    char *text = tally_text(&sites, shown);
    map_clear(&sites, NULL);
    return text;
}

int64_t whole_for(const struct study *study, const struct call *call)
{
    const struct wall *wall = &study->wall;
    if (study->steady_places[call->place] && !is_one_time(call) && working_ns(wall) > 0)
        return working_ns(wall);
    return using_cuda_ns(wall);
}

const struct call *last_use_before(const struct trace *trace, const struct call *call)
{
    const struct call *first = trace->calls + trace->first_started, *before = call - (call > first);
    while (before > first && !is_landmark(trace, before))
        before--;
    return before;
}
