/* Cuts a loop's launches into the graphs that would hold them, and replays the trace so. */
#include "analysis/findings/launch_loop.h"

#include "analysis/study/gaps.h"

enum fate {
    STAYS,
    IS_HASTENED, /* it stays, after quicker host code */
    OPENS,
    IS_NODE,
    IS_FUSED, /* into a longer neighbour, which reads the same data */
};

struct plan {
    const struct launch_loop *loop;
    struct capture capture;
    uint8_t *fates; /* for each call of the loop */
    int64_t graphs, replaced_ns, longest_gaps_ns;
};

/* The graph that is being filled. */
struct open_graph {
    const struct call *first, *second, *last; /* or NULL */
    const struct call *longest; /* of the pointwise kernels that it ends with; or NULL */
    const struct step *step;
    int64_t launches, host_ns, longest_gap_ns;
};

static uint8_t *fate_of(const struct plan *plan, const struct call *call)
{
    return &plan->fates[call - plan->loop->first];
}

/* The events around a short copy take in its call, and those around a kernel any hold-up of ours.
 */
static int64_t node_ns(const struct call *call)
{
    if (!(call->tags & TAG_UPPER_BOUND) && !(is_copy(call) && call->marks & GUESSED_GPU))
        return call->exec_ns;
    int64_t host_ns = or_zero(is_copy(call) ? call->api_ns : call->self_ns);
    return least(call->exec_ns, most(call->exec_ns - host_ns, SHORT_NODE_NS));
}

static int64_t exec_ns_for(const struct change *change, const struct call *call)
{
    const struct plan *plan = change->data;
    const struct launch_loop *loop = plan->loop;
    if (*fate_of(plan, call) == IS_FUSED)
        return 0;
    int64_t exec_ns = node_ns(call);
    if (plan->capture.pads && loop->form > FEW_FORMS && loop->padded_ns > loop->exec_ns)
        exec_ns = least(scale(exec_ns, loop->padded_ns, loop->exec_ns), loop->study->phases.end_ns);
    return or_zero(exec_ns + plan->capture.gap_ns);
}

static enum edit edit_for(const struct change *change, const struct call *call)
{
    const struct plan *plan = change->data;
    if (call < plan->loop->first || call > plan->loop->last || *fate_of(plan, call) == STAYS)
        return KEEP;
    if (*fate_of(plan, call) == IS_HASTENED)
        return HASTEN_GAP;
    return *fate_of(plan, call) == OPENS ? OPEN_GRAPH : GRAPH;
}

static void close_graph(struct plan *plan, struct open_graph *graph)
{
    /* Nobody compiles the few launches before a graph break for their own sake. */
    if (graph->first && plan->capture.wrapper_percent && graph->launches < LAUNCHES_BETWEEN_WAITS) {
        memset(fate_of(plan, graph->first), STAYS, (size_t)(graph->last - graph->first) + 1);
    } else if (graph->first && plan->capture.merges) {
        /* A call of a fused function checks its arguments in Python. It was measured at 1.4 to 1.5
         * times an operation's cost, and operations on different shapes may not merge at all. So
         * two of the launches stay. */
        *fate_of(plan, graph->first) = STAYS;
        if (graph->second)
            *fate_of(plan, graph->second) = STAYS;
    } else if (graph->first) {
        plan->graphs++;
        plan->replaced_ns += graph->host_ns;
        plan->longest_gaps_ns += graph->longest_gap_ns;
    }
    *graph = (struct open_graph){0};
}

static void fuse(struct plan *plan, struct open_graph *graph, const struct call *call)
{
    const struct call *shorter = call;
    if (plan->loop->classes[call->label] != POINTWISE) {
        graph->longest = NULL;
        return;
    }
    if (!graph->longest || node_ns(call) > node_ns(graph->longest)) {
        shorter = graph->longest;
        graph->longest = call;
    }
    if (shorter && shorter != graph->first)
        *fate_of(plan, shorter) = IS_FUSED;
}

/* transformers looks at a mask's values to choose a kernel, but not while it is being compiled. */
static bool is_skipped_check(const struct plan *plan, const struct call *call)
{
    const struct study *study = plan->loop->study;
    if (!plan->capture.fuses || !plan->loop->has_phases ||
        !(breaks_graph(call) || call->marks & ENDS_COPY))
        return false;
    const char *line = origin_of(&study->origins, study->trace, call)->library_line;
    return line && strstr(line, "transformers/masking_utils.py");
}

static void add_node(struct plan *plan, struct open_graph *graph, const struct call *call)
{
    *fate_of(plan, call) = graph->first ? IS_NODE : OPENS;
    for (const struct call *each = graph->first ? graph->last + 1 : call; each < call; each++)
        if ((each->kind == KIND_EVENT || is_skipped_check(plan, each)) &&
            each->thread == call->thread)
            *fate_of(plan, each) = IS_NODE;
    graph->first = graph->first ? graph->first : call;
    graph->second = graph->launches == 1 ? call : graph->second;
    graph->last = call;
    graph->launches++;
    if (plan->capture.fuses)
        fuse(plan, graph, call);
}

/* Whether the graph can go on to a launch, across that much host code. */
static bool reaches_over(const struct plan *plan, const struct open_graph *graph,
                         const struct gap *gap, const struct step *step, int64_t host_ns)
{
    const struct launch_loop *loop = plan->loop;
    bool dispatch = is_dispatch(loop->study->trace, gap, host_ns);
    if (step != graph->step)
        return dispatch && !plan->capture.wrapper_percent && graph->launches < SMALL_GRAPH_LAUNCHES;
    bool is_librarys = loop->owner != USERS_LOOP || (role_in(loop, graph->last) != AROUND_MODEL &&
                                                     role_in(loop, gap->call) != AROUND_MODEL);
    return dispatch || (is_librarys && host_ns < MODEL_CODE_NS);
}

bool is_mergeable(const struct launch_loop *loop, const struct call *call)
{
    const struct origins *origins = &loop->study->origins;
    const char *line =
        origins->count ? origin_of(origins, loop->study->trace, call)->library_line : NULL;
    return loop->classes[call->label] == POINTWISE && !(line && strstr(line, "linalg/"));
}

/* A prompt's pass has a length of its own, so it is left as it is. */
static bool is_held(const struct plan *plan, const struct call *call, const struct step *step)
{
    const struct launch_loop *loop = plan->loop;
    bool decodes = loop->owner == GENERATE || loop->form == GROWING_SHAPES;
    return (plan->capture.roles & 1U << role_in(loop, call)) &&
           !(decodes && step && step->opens_round) &&
           (!plan->capture.merges || is_mergeable(loop, call));
}

static void cut_into_graphs(struct plan *plan)
{
    const struct launch_loop *loop = plan->loop;
    struct open_graph graph = {0};
    const struct step *step = NULL;
    struct gap gap = gaps_of(loop->study);
    int64_t host_ns = 0; /* since the last launch */
    EACH_LOOP_CALL(loop, call) {
        gap_move_to(&gap, call);
        host_ns += gap.host_ns;
        step = step_in_loop(loop, call, step);
        if ((breaks_graph(call) && !is_skipped_check(plan, call)) || gap.follows_pause)
            close_graph(plan, &graph);
        if (role_in(loop, call) == NO_LAUNCH)
            continue;
        bool held = is_held(plan, call, step);
        if (graph.first && !(held && reaches_over(plan, &graph, &gap, step, host_ns)))
            close_graph(plan, &graph);
        if (held) {
            graph.host_ns += graph.first ? host_ns + unblocked_ns(call) : 0;
            graph.longest_gap_ns = graph.first ? most(graph.longest_gap_ns, host_ns) : 0;
            graph.step = step;
            add_node(plan, &graph, call);
        } else if (plan->capture.hastens && host_ns < MODEL_CODE_NS) {
            *fate_of(plan, call) = IS_HASTENED;
        }
        host_ns = 0;
    }
    close_graph(plan, &graph);
}

struct saving graph_saving(const struct launch_loop *loop, struct capture capture)
{
    struct plan plan = {.loop = loop, .capture = capture};
    plan.fates = allocate_array((size_t)(loop->last - loop->first) + 1, sizeof *plan.fates);
    cut_into_graphs(&plan);
    struct change change = {.edit_for = edit_for,
                            .trace = loop->study->trace,
                            .host_percent = HASTENED_PERCENT,
                            .exec_ns_for = exec_ns_for,
                            .data = &plan};
    /* Code leads up to a graph's first launch as it does to the others, and goes with them. */
    change.lead_in_ns = plan.longest_gaps_ns / most(plan.graphs, 1);
    if (capture.wrapper_percent)
        change.wrapper_ns = most(
            scale(plan.replaced_ns, capture.wrapper_percent, 100 * plan.graphs), LEAST_WRAPPER_NS);
    struct saving saving = what_if_saving(loop->study, &change);
    free(plan.fates);
    /* In the replay the host gets so far ahead that slow steps vanish, which no graph promises. */
    const struct pace *pace = &loop->study->pace;
    if (pace->slow && saving.step_ns > 0)
        saving.wall_ns =
            least(saving.wall_ns, most(saving.judged_ns, scale(saving.step_ns, pace->count, 1)));
    return saving;
}
