/* Applies --fail-above. A gate that has nothing to look at is an error, never a pass. */
#include "analysis/diff/diff.h"

#include "analysis/study/selection.h"
#include "analysis/support/memory.h"
#include "analysis/support/message.h"

#include <stdlib.h>

static void add_gate(struct diff *diff, const struct limit *limit, struct change *change,
                     enum measure measure)
{
    size_t number = map_count(&diff->gates);
    struct gate *gate = map_add(&diff->gates, &number, sizeof number, sizeof *gate);
    *gate = (struct gate){change, measure, change->of[measure], limit->percent, GATE_PASSED, NULL};
}

/* It is new there, but is no new work. */
static bool went_into_graph(const struct diff *diff, const struct change *change)
{
    return change->subject == SUBJECT_NODE && !change->entries[OLD] &&
           ledger_find(&diff->sides[OLD].ledger, SUBJECT_KERNEL, false,
                       change->entries[NEW]->identity, NULL);
}

static bool find_kernels(struct diff *diff, const struct limit *limit)
{
    size_t before = map_count(&diff->gates);
    const struct selection selection = {.name = limit->kernel};
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each))
        if (is_of_kernel(each) && !went_into_graph(diff, each) && !each->warmup &&
            each->of[MEASURE_EXEC].measured &&
            (selects_name(&selection, each->name) || selects_name(&selection, each->symbol)))
            add_gate(diff, limit, each, MEASURE_EXEC);
    if (map_count(&diff->gates) == before)
        message("cannot gate on kernel:%s: no kernel with that in its name was timed after warm-up",
                limit->kernel);
    return map_count(&diff->gates) > before;
}

static bool find_total(struct diff *diff, const struct limit *limit)
{
    const char *key = totals[limit->total].key;
    if (totals[limit->total].scope == IN_STEPS) {
        if (diff->by_step)
            add_gate(diff, limit, diff->by_step->totals[limit->total], MEASURE_TIME);
        else
            message("cannot gate on %s: %s; --per RANGE compares the occurrences of an NVTX range",
                    key, diff->not_by_step);
        return diff->by_step;
    }
    for (const struct side *side = diff->sides; side < diff->sides + SIDES; side++) {
        if (!is_per_run(limit->total) && !side->works) {
            message("cannot gate on %s: %s gave the GPU no work, so it has no steady state", key,
                    side->path);
            return false;
        }
    }
    if (!total_of(diff, limit->total)->measured) {
        message("cannot gate on %s: a run has %s", key,
                limit->total == TOTAL_BYTES ? "copies with no size"
                                            : "no GPU times, as with --sample 0");
        return false;
    }
    add_gate(diff, limit, diff->totals[limit->total], totals[limit->total].measure);
    return true;
}

/* Each limit is a family of its own, so that adding one loosens no other. */
static void judge(const struct diff *diff, struct gate *first)
{
    double **p_values = allocate_array(map_count(&diff->gates), sizeof *p_values);
    size_t count = 0;
    for (struct gate *gate = first; gate; gate = map_next(gate))
        if (is_a_test(&gate->comparison.estimate))
            p_values[count++] = &gate->comparison.estimate.p;
    correct_together(p_values, count);
    free(p_values);
    for (struct gate *gate = first; gate; gate = map_next(gate)) {
        struct comparison *comparison = &gate->comparison;
        comparison->changed = comparison->significant = is_significant(diff, &comparison->estimate);
        double change = comparison->estimate.change, allowed = gate->percent / 100;
        if (isinf(change) || (change > allowed && !is_same_number(1 + change, 1 + allowed)))
            gate->result = comparison->significant ? GATE_FAILED : GATE_INCONCLUSIVE;
    }
}

static int worst_first(const void *left, const void *right)
{
    return (int)((const struct gate *)right)->result - (int)((const struct gate *)left)->result;
}

bool gates_on_sums(const struct diff *diff)
{
    for (size_t i = 0; i < diff->limit_count; i++)
        if (!is_gate_on_steps(diff->limits[i].total))
            return true;
    return false;
}

bool apply_limits(struct diff *diff)
{
    if (!diff->limit_count)
        return true;
    if (!traces_bear_gates(diff))
        return false;
    struct gate *last = NULL;
    for (size_t i = 0; i < diff->limit_count; i++) {
        const struct limit *each = &diff->limits[i];
        if (!(each->kernel ? find_kernels : find_total)(diff, each))
            return false;
        struct gate *first = last ? map_next(last) : map_first(&diff->gates);
        judge(diff, first);
        for (last = first; map_next(last);)
            last = map_next(last);
    }
    map_sort(&diff->gates, worst_first);
    return endings_bear_result(diff);
}
