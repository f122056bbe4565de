/* When the GPU ran some kernel or copy, in a trace that shows the gaps inside its graphs. */
#include "analysis/study/study.h"
#include "analysis/trace/nodes.h"

/* Where the gaps of a launch without nodes were is not known, only about how long. */
static void add_work(struct spans *spans, const struct trace *trace, const struct call *call)
{
    if (!has_own_nodes(trace, call)) {
        spans_add(spans, call->gpu_start_ns, call->gpu_start_ns + busy_ns_of(trace, call));
        return;
    }
    EACH_NODE_OF(trace, replay_of(trace, call), node)
    spans_add(spans, most(node->start_ns, call->gpu_start_ns),
              least(node_end_ns(node), gpu_end_ns(call)));
}

/* Only within a stream do nodes come in order, so the streams are merged, two at a time. */
void find_gpu_work(struct study *study)
{
    const struct trace *trace = study->trace;
    if (!trace->graphs.replay_count)
        return;
    size_t count = 2 * (size_t)trace->lanes.count;
    struct spans *parts = allocate_array(count, sizeof *parts);
    for (size_t i = 0; i < study->gpu_order_count; i++) {
        const struct call *call = &trace->calls[study->gpu_order[i].index];
        /* A dependent launch can begin before the graph ahead of it ends. */
        add_work(&parts[2 * (size_t)call->lane + is_opened(call)], trace, call);
    }
    for (size_t step = 1; step < count; step *= 2) {
        for (size_t i = 0; i + step < count; i += 2 * step) {
            spans_merge(&parts[i], &parts[i + step]);
            spans_clear(&parts[i + step]);
        }
    }
    study->gpu_working = *parts;
    spans_merge(&study->gpu_working, &study->inherited_work);
    free(parts);
}
