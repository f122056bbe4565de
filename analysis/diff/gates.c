/* Applies --fail-above. A gate that has nothing to look at is an error, never a pass. */
#include "analysis/diff/diff.h"

#include "analysis/model/selection.h"
#include "analysis/support/message.h"

static void add_gate(struct diff *diff, const struct limit *limit, struct change *change,
                     enum measure measure)
{
    size_t number = map_count(&diff->gates);
    struct gate *gate = map_add(&diff->gates, &number, sizeof number, sizeof *gate);
    *gate = (struct gate){change, measure, &change->of[measure], limit->percent, GATE_PASSED, NULL};
    gate->comparison->family = FAMILY_GATES;
}

static bool find_kernels(struct diff *diff, const struct limit *limit)
{
    size_t before = map_count(&diff->gates);
    const struct selection selection = {.name = limit->kernel};
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each))
        if (each->subject == SUBJECT_KERNEL && !each->warmup && each->of[MEASURE_EXEC].measured &&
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
    for (const struct side *side = diff->sides; side < diff->sides + SIDES; side++) {
        if (limit->total >= TOTAL_STEADY && !side->works) {
            message("cannot gate on %s: %s gave the GPU no work, so it has no steady state", key,
                    side->path);
            return false;
        }
    }
    if (!total_of(diff, limit->total)->measured) {
        message("cannot gate on %s: a run has no GPU times, as with --sample 0", key);
        return false;
    }
    add_gate(diff, limit, diff->totals[limit->total], totals[limit->total].measure);
    return true;
}

bool gates_find(struct diff *diff)
{
    for (const struct limit *each = diff->limits; each < diff->limits + diff->limit_count; each++)
        if (!(each->kernel ? find_kernels : find_total)(diff, each))
            return false;
    return true;
}

static int worst_first(const void *left, const void *right)
{
    return (int)((const struct gate *)right)->result - (int)((const struct gate *)left)->result;
}

void gates_judge(struct diff *diff)
{
    for (struct gate *gate = map_first(&diff->gates); gate; gate = map_next(gate)) {
        double change = gate->comparison->estimate.change, allowed = gate->percent / 100;
        if (isinf(change) || (change > allowed && !is_same_number(1 + change, 1 + allowed)))
            gate->result = gate->comparison->significant ? GATE_FAILED : GATE_INCONCLUSIVE;
    }
    map_sort(&diff->gates, worst_first);
}
