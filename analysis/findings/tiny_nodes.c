/* Graphs that hold so many short kernels that starting them is much of their time. */
#include "analysis/findings/rules.h"
#include "analysis/study/tally.h"

#define KERNELS_NAMED 2

static const char *remedy_for(const struct toolkit *toolkit)
{
    if (toolkit->framework == FRAMEWORK_PYTORCH && !toolkit->has_inductor)
        return "Fuse them: torch.compile the code before it is captured, or give each launch a "
               "larger batch.";
    if (toolkit->framework == FRAMEWORK_CUPY)
        return "Merge the elementwise ones with @cupy.fuse, or give each launch a larger batch.";
    if (toolkit->framework == FRAMEWORK_JAX || toolkit->has_inductor)
        return "The compiler has already fused what it can, so give each launch more work, such as "
               "a larger batch.";
    return "Fuse neighbouring kernels into one, or give each more work.";
}

/* The trace cannot tell what could be fused, so this names no saving. */
void find_tiny_nodes(struct findings *findings, const struct study *study)
{
    const struct trace *trace = study->trace;
    struct node_walk walk = {.trace = trace};
    struct suspect launches = {0}, tiny = {0};
    EACH_SPECIAL_CALL(trace, call) {
        if (is_opened(call) && is_steady_call(study, call)) {
            suspect_add(&launches, call, call->exec_ns);
            node_walk_add(&walk, call);
        }
    }
    int64_t nodes = 0, *labels_ns = allocate_array(trace->labels.count, sizeof *labels_ns);
    EACH_NODE(&walk, node) {
        nodes += node->weight;
        if (node->exec_ns >= KERNEL_FLOOR_NS)
            continue;
        suspect_add_node(&tiny, &walk);
        labels_ns[node->label] +=
            (int64_t)((double)(node->exec_ns * node->weight) * walk.node->alone);
    }
    struct map tally = {0};
    int64_t alone_ns = 0;
    for (uint32_t i = 0; i < trace->labels.count; i++) {
        alone_ns += labels_ns[i];
        if (labels_ns[i])
            tally_add(&tally, label_title(label_at(trace, i)), labels_ns[i]);
    }
    free(labels_ns);
    const struct split *steady = &study->wall.steady;
    if (launches.count && tiny.count >= MANY_LAUNCHES * launches.count &&
        reaches(steady->gpu_busy_ns, GPU_BOUND_PERCENT, working_ns(&study->wall)) &&
        is_notable(alone_ns, TRADE_OFF_PERCENT,
                   working_ns(&study->wall) - steady->gpu_ns[GPU_GRAPH_GAPS])) {
        struct finding *finding = finding_at_work(findings, study, launches.last);
        tally_sort(&tally);
        char *names = tally_text(&tally, KERNELS_NAMED);
        finding->tier = TIER_TRADE_OFF;
        finding->count = tiny.count;
        finding->time_ns = tiny.time_ns;
        SAY(finding,
            "Of the %s nodes in a graph's launch, %s run for under %s each, which is about what "
            "any kernel takes to start and end: %s.",
            COUNT(nodes / launches.count), COUNT(tiny.count / launches.count),
            TIME(KERNEL_FLOOR_NS), names);
        finding_note(finding, "nodes", nodes);
        finding_note(finding, "graph_gaps_ns", steady->gpu_ns[GPU_GRAPH_GAPS]);
        ADVISE(finding, "%s", remedy_for(&study->toolkit));
        free(names);
    }
    map_clear(&tally, NULL);
}
