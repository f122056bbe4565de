#include "analysis/findings/speed_up.h"

#include <ctype.h>
#include <math.h>

#define KERNELS_NAMED 2

double *cuts_new(const struct trace *trace)
{
    return allocate_array(trace->resources.shapes.count, sizeof(double));
}

static inline bool is_cut(const double *cuts, const struct call *call)
{
    return call->kind == KIND_KERNEL && is_on_gpu(call) && cuts[call->shape] > 0;
}

static struct node_walk routine_nodes(const struct study *study)
{
    struct node_walk walk = {.trace = study->trace};
    EACH_SPECIAL_CALL(study->trace, call)
        if (is_opened(call) && is_routine(study, call))
            node_walk_add(&walk, call);
    return walk;
}

struct suspect cut_launches(const struct study *study, const double *cuts)
{
    uint32_t first = 0;
    while (first < study->trace->resources.shapes.count && cuts[first] <= 0)
        first++;
    if (first == study->trace->resources.shapes.count)
        return (struct suspect){0};
    struct suspect *places = suspects_new(study), all = {0};
    EACH_CALL(study->trace, call) {
        if (!is_timed_work(call) || !is_routine(study, call) || is_opened(call))
            continue;
        add_capped(&all.exec_ns, call->exec_ns);
        if (is_cut(cuts, call)) {
            suspect_add(&places[call->place], call, call->exec_ns);
            suspect_add(&all, call, call->exec_ns);
        }
    }
    struct node_walk walk = routine_nodes(study);
    EACH_NODE(&walk, node) {
        add_capped(&all.exec_ns, node->exec_ns * node->weight);
        if (is_cut(cuts, node)) {
            suspect_add_node(&places[node->place], &walk);
            suspect_add_node(&all, &walk);
        }
    }
    if (suspects_rank(study, places))
        all.worst = places->worst;
    free(places);
    return all;
}

struct finding *finding_of_cuts(struct findings *findings, const struct study *study,
                                const double *cuts, const struct suspect *launches,
                                const char *kernels)
{
    struct map tally = {0};
    EACH_CALL(study->trace, call)
        if (is_cut(cuts, call) && is_routine(study, call))
            tally_add(&tally, label_title(label_at(study->trace, call->label)), call->exec_ns);
    struct node_walk walk = routine_nodes(study);
    EACH_NODE(&walk, node)
        if (is_cut(cuts, node))
            tally_add(&tally, label_title(label_at(study->trace, node->label)),
                      node->exec_ns * node->weight);
    tally_sort(&tally);
    char *names = tally_text(&tally, KERNELS_NAMED);
    struct finding *finding = finding_at_work(findings, study, launches->worst);
    finding->time_ns = launches->time_ns;
    finding->count = launches->count;
    SAY(finding, "%s of the GPU's work, %s, is in %s: %s.",
        units_share(launches->time_ns, launches->exec_ns).text, TIME(launches->time_ns), kernels,
        names);
    *finding->message = (char)toupper(*finding->message);
    finding_note(finding, "all_exec_ns", launches->exec_ns);
    free(names);
    map_clear(&tally, NULL);
    return finding;
}

struct speed_up {
    const double *cuts;
    double factor;
    int64_t *saved_ns; /* in each replay */
};

static enum edit edit_for(const struct change *change, const struct call *call)
{
    const struct speed_up *speed_up = change->data;
    if (is_opened(call))
        return speed_up->saved_ns[call->replay - 1] ? SPEED_UP : KEEP;
    if (!is_cut(speed_up->cuts, call))
        return KEEP;
    return speed_up->cuts[call->shape] < WHOLE_LAUNCH ? SPEED_UP : REMOVE;
}

static int64_t exec_ns_for(const struct change *change, const struct call *call)
{
    const struct speed_up *speed_up = change->data;
    if (is_opened(call))
        return or_zero(call->exec_ns -
                       in_launch_ns(change->trace, call, speed_up->saved_ns[call->replay - 1]));
    double left = 1 - speed_up->cuts[call->shape] * speed_up->factor;
    return or_zero((int64_t)((double)call->exec_ns * left));
}

/* A trace does not show which nodes wait for which. So a graph is taken to gain only from the time
 * in which a node ran alone. */
static int64_t saved_in(const struct trace *trace, const struct replay *replay,
                        const struct speed_up *speed_up)
{
    double saved_ns = 0;
    EACH_NODE_OF(trace, replay, node)
    {
        const struct call *operation = operation_at(trace, node->operation);
        if (operation->kind == KIND_KERNEL)
            saved_ns += (double)node->exec_ns *
                        fmin(speed_up->cuts[operation->shape] * speed_up->factor, node->alone);
    }
    return (int64_t)saved_ns;
}

struct saving saving_by_cuts(const struct study *study, const double *cuts, double factor)
{
    const struct graphs *graphs = &study->trace->graphs;
    struct speed_up speed_up = {cuts, factor,
                                allocate_array(graphs->replay_count, sizeof(int64_t))};
    for (uint32_t i = 0; i < graphs->replay_count; i++)
        speed_up.saved_ns[i] = saved_in(study->trace, &graphs->replays[i], &speed_up);
    struct saving saving =
        what_if_saving(study, &(struct change){edit_for, study->trace, .exec_ns_for = exec_ns_for,
                                               .data = &speed_up});
    free(speed_up.saved_ns);
    return saving;
}

bool has_any(const char *name, const char *const *words)
{
    while (*words && !strstr(name, *words))
        words++;
    return *words;
}
