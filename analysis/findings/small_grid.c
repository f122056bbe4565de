/* Long kernels that leave most multiprocessors empty while nothing else runs. */
#include "analysis/findings/speed_up.h"
#include "analysis/study/thinned.h"

#include <math.h>

/* These wait for time to pass or for another GPU, so more blocks would not shorten them. */
static bool only_waits(const struct label *label)
{
    return (label->traits & (COLLECTIVE | NAMED_LIKE_COLLECTIVE)) ||
           HAS_ANY(label->name, "at::cuda::spin_kernel", "DelayKernel", "delay_kernel", "barrier",
                   "Barrier");
}

static bool is_small(const struct launch_shape *shape)
{
    return shape->blocks && shape->gpu.multiprocessors &&
           !reaches(shape->blocks, SMALL_GRID_PERCENT, shape->gpu.multiprocessors);
}

/* For each device, when it ran two or more kernels or graphs at once. */
static struct spans *crowded_spans(const struct study *study)
{
    const struct trace *trace = study->trace;
    struct spans *crowded = allocate_array(trace->devices.count, sizeof *crowded);
    int64_t *ends_ns = allocate_array(trace->devices.count, sizeof *ends_ns);
    for (size_t i = 0; i < study->gpu_order_count; i++) {
        const struct call *call = work_at(study, i);
        uint32_t device = lane_at(trace, call->lane)->device;
        if (!is_launch(call))
            continue;
        spans_add(&crowded[device], call->gpu_start_ns, least(ends_ns[device], gpu_end_ns(call)));
        ends_ns[device] = most(ends_ns[device], gpu_end_ns(call));
    }
    free(ends_ns);
    return crowded;
}

/* One for each shape, of the launches that were timed. `others` is how long they had company,
 * `needed` how many ran inside graphs, and `exec_ns` the time of the others, guessed or not. */
static struct suspect *small_launches(const struct study *study)
{
    const struct trace *trace = study->trace;
    struct suspect *suspects = allocate_array(trace->resources.shapes.count, sizeof *suspects);
    struct spans *crowded = crowded_spans(study);
    struct node_walk walk = {.trace = trace};
    EACH_CALL(trace, call) {
        if (call->marks & SELECTED)
            node_walk_add(&walk, call);
        /* Its timed siblings ran alone only because of our events. */
        if (call->kind == KIND_KERNEL && (call->marks & SELECTED) && is_thinned_out(call))
            add_capped(&suspects[call->shape].others, or_zero(call->exec_ns));
        if (call->kind != KIND_KERNEL || !is_on_gpu(call) || !(call->marks & SELECTED) ||
            !is_small(shape_at(trace, call->shape)))
            continue;
        add_capped(&suspects[call->shape].exec_ns, call->exec_ns);
        if (call->marks & GUESSED_GPU)
            continue;
        suspect_add(&suspects[call->shape], call, call->exec_ns);
        suspects[call->shape].others += spans_within(&crowded[lane_at(trace, call->lane)->device],
                                                     call->gpu_start_ns, gpu_end_ns(call));
    }
    EACH_NODE(&walk, node) {
        if (node->kind != KIND_KERNEL || !is_small(shape_at(trace, node->shape)))
            continue;
        int64_t beside_ns = spans_within(&crowded[lane_at(trace, node->lane)->device],
                                         walk.node->start_ns, node_end_ns(walk.node));
        int64_t branching_ns = (int64_t)((double)node->exec_ns * (1 - (double)walk.node->alone));
        suspect_add_node(&suspects[node->shape], &walk);
        suspects[node->shape].others +=
            up_to(most(beside_ns, branching_ns), node->exec_ns) * node->weight;
        suspects[node->shape].needed += node->weight;
    }
    for (uint32_t i = 0; i < trace->devices.count; i++)
        spans_clear(&crowded[i]);
    free(crowded);
    return suspects;
}

static const char *remedy_for(const struct study *study, const struct label *label)
{
    if (HAS_ANY(label->name, "cupy_sum", "cupy_prod", "cupy_min", "cupy_max", "cupy_argm"))
        return "CuPy reduces with CUB, on the whole GPU, only if the array is contiguous and "
               "CUPY_ACCELERATORS is unset or has cub. Mend that, or reduce in two stages, the "
               "first to a few thousand values.";
    if (strstr(label->name, "cudapy::"))
        return "Launch it with more blocks, as in kernel[blocks, threads], and divide the work "
               "with cuda.grid and cuda.gridsize.";
    switch (study->toolkit.framework) {
    case FRAMEWORK_PYTORCH:
        return "Give the operator more independent work at once: a larger batch, or one long row "
               "cut into many, in two stages. If the kernel is your own, give it more blocks.";
    case FRAMEWORK_JAX:
        return "Give the operation more independent work at once: batch it with jax.vmap, or cut "
               "one long row into many, in two stages.";
    default:
        return "Launch it with more blocks. For a library's kernel, give one call more work, or "
               "run several at once on their own streams.";
    }
}

/* By the remedies that would fill the GPU another way, or replace its kernels. */
static int64_t saved_otherwise_ns(const struct findings *findings)
{
    return most(
        most(findings->told.overlapping_ns, findings_saving_ns(findings, "serialized_streams")),
        most(findings_saving_ns(findings, "layout_conversion"),
             findings_saving_ns(findings, "page_migration")));
}

/* A kernel that keeps its multiprocessors busy gains by having all of them. One that waits for
 * memory gains at best by filling each too. The likely gain is the geometric mean of the two. */
static double cut_for(const struct launch_shape *shape, bool at_best)
{
    double filling = (double)most(shape->resident_blocks, 1);
    return 1 -
           (double)shape->blocks / shape->gpu.multiprocessors / (at_best ? filling : sqrt(filling));
}

/* `cuts` has every small grid of this kernel, and `chief` the launches of its longest. */
static void report(struct findings *findings, const struct study *study, double *cuts,
                   const struct suspect *chief)
{
    const struct call *call = chief->worst;
    const struct launch_shape *shape = shape_at(study->trace, call->shape);
    const struct label *label = label_at(study->trace, call->label);
    struct saving saving = saving_by_cuts(study, cuts, 1);
    /* A kernel that stays resident holds nobody up. */
    if (!is_notable(saving.wall_ns, NOTABLE_KERNEL_PERCENT, whole_for(study, chief->last)) ||
        reaches(saved_otherwise_ns(findings), BOUND_PERCENT, saving.wall_ns))
        return;
    struct finding *finding = finding_at_work(findings, study, call);
    int64_t empty = shape->gpu.multiprocessors - shape->blocks;
    finding->count = chief->needed;
    EACH_CALL(study->trace, each)
        finding->count += each->kind == KIND_KERNEL && each->shape == call->shape &&
                          did_run(each) && (each->marks & SELECTED);
    int64_t exec_ns = scale(chief->time_ns, finding->count, chief->count);
    finding->time_ns = least(scale(exec_ns, empty, shape->gpu.multiprocessors), saving.wall_ns);
    finding_say_name(finding, label_title(label));
    finding_say_where(finding);
    if (call->marks & IN_GRAPH)
        SAY(finding, ", inside a graph,");
    SAY(finding, " runs in %s %s for %s", COUNT(shape->blocks),
        plural(shape->blocks, "block", "blocks"), TIME(chief->time_ns / chief->count));
    finding_say_mean(finding);
    SAY(finding,
        ", with no kernel beside it. The GPU counts as busy, but %s of its %d "
        "multiprocessors are empty.",
        COUNT(empty), shape->gpu.multiprocessors);
    finding_note(finding, "blocks", shape->blocks);
    finding_note(finding, "multiprocessors", shape->gpu.multiprocessors);
    finding_note(finding, "exec_ns", chief->time_ns / chief->count);
    ADVISE(finding, "%s", remedy_for(study, label));
    finding_save_by(finding, study, saving, "If the work divides evenly, that");
    for (uint32_t i = 0; i < study->trace->resources.shapes.count; i++)
        cuts[i] = cuts[i] > 0 ? cut_for(shape_at(study->trace, i), true) : 0;
    finding_note_bounds(finding, 0, saving_by_cuts(study, cuts, 1).wall_ns);
}

void find_small_grid(struct findings *findings, const struct study *study)
{
    const struct trace *trace = study->trace;
    uint32_t count = trace->resources.shapes.count;
    struct suspect *suspects = small_launches(study);
    for (uint32_t i = 0; i < count; i++)
        if (suspects[i].time_ns < LONG_KERNEL_NS * suspects[i].count ||
            reaches(suspects[i].others, CROWDED_PERCENT, suspects[i].time_ns) ||
            (suspects[i].count && only_waits(label_at(trace, shape_at(trace, i)->key.label))))
            suspects[i] = (struct suspect){0};

    for (size_t reported = 0; reported < FINDINGS_PER_KIND; reported++) {
        struct suspect chief = {0};
        for (uint32_t i = 0; i < count; i++)
            chief = suspects[i].time_ns > chief.time_ns ? suspects[i] : chief;
        if (!chief.count)
            break;
        double *cuts = cuts_new(trace);
        int64_t exec_ns = 0;
        for (uint32_t i = 0; i < count; i++) {
            const struct launch_shape *shape = shape_at(trace, i);
            if (suspects[i].count && shape->key.label == chief.worst->label) {
                cuts[i] = cut_for(shape, false);
                add_capped(&exec_ns, suspects[i].exec_ns);
                suspects[i] = (struct suspect){0};
            }
        }
        /* Quicker kernels save no more than they took, and that is far easier to tell. */
        if (trace->graphs.replay_count ||
            is_notable(exec_ns, NOTABLE_KERNEL_PERCENT, whole_for(study, chief.last)))
            report(findings, study, cuts, &chief);
        free(cuts);
    }
    free(suspects);
}
