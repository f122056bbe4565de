#include "analysis/tables/graphs.h"

#include "analysis/study/tally.h"
#include "analysis/support/containers.h"
#include "analysis/trace/nodes.h"

static struct graph_total *total_for(struct map *graphs, const struct trace *trace,
                                     const struct call *launch)
{
    const struct label *label = label_at(trace, launch->label);
    struct graph_total *total =
        map_obtain(graphs, label->symbol, strlen(label->symbol), sizeof *total);
    if (!total->name)
        *total = (struct graph_total){.name = copy_text(label->name),
                                      .symbol = copy_text(label->symbol),
                                      .site = copy_text(site_of(trace, launch->place))};
    total->instances += graph_of(trace, launch)->instances;
    return total;
}

static void add_launch(struct graph_total *total, const struct trace *trace,
                       const struct call *launch)
{
    int64_t busy_ns = busy_ns_of(trace, launch);
    bool borrows = !has_own_nodes(trace, launch);
    total->count++;
    if (is_slowed_by_tracing(trace, launch) && !is_one_time(launch))
        total->traced_ns += unblocked_ns(launch);
    total->nodes += replay_of(trace, launch)->count;
    amount_add(&total->span_ns, exact_sample(launch->exec_ns));
    amount_add(&total->busy_ns, (struct sample){busy_ns, 1, .is_estimate = borrows});
    amount_add(&total->gaps_ns,
               (struct sample){launch->exec_ns - busy_ns, 1, .is_estimate = borrows});
}

void graphs_add(struct map *graphs, const struct trace *trace)
{
    if (!trace->graphs.replay_count)
        return;
    struct graph_total **totals = allocate_array(trace->labels.count, sizeof(struct graph_total *));
    struct node_walk walk = {.trace = trace};
    EACH_LISTED_CALL(trace, call) {
        if (!is_opened(call))
            continue;
        if (!totals[call->label])
            totals[call->label] = total_for(graphs, trace, call);
        add_launch(totals[call->label], trace, call);
        node_walk_add(&walk, call);
    }
    EACH_NODE(&walk, node)
        tally_add(&totals[walk.launch->label]->holds, label_title(label_at(trace, node->label)),
                  node->exec_ns * node->weight);
    free(totals);
}

int64_t graphs_traced_ns(const struct map *graphs)
{
    int64_t traced_ns = 0;
    for (const struct graph_total *each = map_first(graphs); each; each = map_next(each))
        traced_ns += each->traced_ns;
    return traced_ns;
}

static int by_name(const void *left, const void *right)
{
    const struct graph_total *a = left, *b = right;
    int order = strverscmp(a->name, b->name);
    return order ? order : strcmp(a->symbol, b->symbol);
}

static int by_span(const void *left, const void *right)
{
    const struct graph_total *a = left, *b = right;
    return descending(a->span_ns.sum, b->span_ns.sum);
}

/* Each process numbers its own graphs, so names can repeat. */
void graphs_finish(struct map *graphs)
{
    map_sort(graphs, by_name);
    bool like_previous = false;
    for (struct graph_total *total = map_first(graphs); total; total = map_next(total)) {
        const struct graph_total *next = map_next(total);
        bool like_next = next && strcmp(total->name, next->name) == 0;
        total->label = copy_text(total->name);
        if (like_previous || like_next)
            append_text(&total->label, " [%s]", total->symbol);
        if (*total->site)
            append_text(&total->label, " at %s", total->site);
        like_previous = like_next;
        total->nodes = (total->nodes + total->count / 2) / total->count;
        tally_sort(&total->holds);
    }
    map_sort(graphs, by_span);
}

static void release_total(void *record)
{
    struct graph_total *total = record;
    free(total->name);
    free(total->symbol);
    free(total->site);
    free(total->label);
    map_clear(&total->holds, NULL);
}

void graphs_release(struct map *graphs)
{
    map_clear(graphs, release_total);
}
