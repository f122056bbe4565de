#include "analysis/tables/model.h"

#include "analysis/trace/nodes.h"

static void add_totals_and_kernels(struct model *model, const struct trace *trace,
                                   bool gpu_estimated)
{
    int64_t kept = model->totals.steady_launches + model->totals.node_rows;
    if (kept - model->thinned_at > EXACT_LAUNCHES) {
        kernels_thin(&model->kernels);
        model->thinned_at = kept;
    }
    EACH_LISTED_CALL(trace, call)
        totals_add_call(&model->totals, call);
    if (gpu_estimated)
        doubts_add(&model->totals.kernel_doubt, &model->totals.copy_doubt, trace);
    struct node_walk walk = node_walk_of_listed(trace);
    EACH_NODE(&walk, node)
        totals_add_node(&model->totals, node);
    kernels_add(&model->kernels, trace);
}

static void add_calls(struct model *model, const struct study *study)
{
    calls_add((struct map *[]){[ALL_CALLS] = &model->calls,
                               [COPIES] = &model->copies,
                               [WAITS] = &model->waits,
                               [OTHER_CALLS] = &model->other_calls},
              study->trace);
    calls_add_framework_waits(&model->waits, study);
}

static void add_rest(struct model *model, const struct study *study, bool works)
{
    if (works && !model->workers++)
        model->wall = (struct wall){0};
    if (works || !model->workers)
        wall_add(&model->wall, &study->wall);
    graphs_add(&model->graphs, study->trace);
    idle_add(&model->idle, study);
    sites_add(&model->sites, study);
    lines_add(&model->lines, study);
    flame_add(&model->flame, study);
    timers_add_stopwatches(&model->timers, study);
    timers_add_event_pairs(&model->timers, study);
}

void model_add(struct model *model, enum model_part part, const struct study *study, bool works)
{
    if (part == MODEL_KERNELS)
        add_totals_and_kernels(model, study->trace, study->gpu_estimated);
    else if (part == MODEL_CALLS)
        add_calls(model, study);
    else if (part == MODEL_RANGES)
        ranges_add(&model->ranges, study);
    else
        add_rest(model, study, works);
}

void model_finish(struct model *model)
{
    kernels_finish(&model->kernels);
    graphs_finish(&model->graphs);
    calls_finish(&model->calls);
    calls_finish(&model->copies);
    calls_finish(&model->waits);
    idle_finish(&model->idle);
    calls_finish(&model->other_calls);
    breakdown_finish(&model->breakdown);
    sites_finish(&model->sites);
    lines_finish(&model->lines);
    ranges_finish(&model->ranges);
    timers_finish(&model->timers);
}

void model_release(struct model *model)
{
    kernels_release(&model->kernels);
    graphs_release(&model->graphs);
    calls_release(&model->calls);
    calls_release(&model->copies);
    calls_release(&model->waits);
    idle_release(&model->idle);
    calls_release(&model->other_calls);
    breakdown_release(&model->breakdown);
    flame_release(&model->flame);
    sites_release(&model->sites);
    lines_release(&model->lines);
    ranges_release(&model->ranges);
    timers_release(&model->timers);
}
