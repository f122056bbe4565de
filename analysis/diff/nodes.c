/* A graph's time is also that of its nodes. This decides which of the two tells of a change. */
#include "analysis/diff/diff.h"

#include "analysis/support/containers.h"

static bool has_nodes(const struct ledger *ledger)
{
    return ledger->opened_ns > 0 && ledger->closed_ns <= LEAST_CHANGE * ledger->opened_ns;
}

bool compares_nodes(const struct diff *diff)
{
    return has_nodes(&diff->sides[OLD].ledger) && has_nodes(&diff->sides[NEW].ledger);
}

static void close_graphs(struct ledger *ledger, bool pools)
{
    static const char all[] = "all graphs";
    for (struct entry *each = map_first(&ledger->entries), *next; each; each = next) {
        next = map_next(each);
        if (each->subject == SUBJECT_NODE) {
            ledger_remove(ledger, each);
        } else if (pools && each->is_graph && strcmp(each->identity, all) != 0) {
            struct entry *pool = ledger_entry(ledger, SUBJECT_KERNEL, each->warmup, all, NULL);
            entry_name(pool, all, "");
            ledger_merge(ledger, each, pool);
        }
    }
}

/* Graphs that are known by what they hold cannot be paired with those known only by number. */
void match_graphs(struct diff *diff)
{
    struct ledger *old = &diff->sides[OLD].ledger, *new = &diff->sides[NEW].ledger;
    bool pools = old->opened_ns + new->opened_ns > 0 && old->closed_ns + new->closed_ns > 0;
    if (compares_nodes(diff))
        return;
    close_graphs(old, pools);
    close_graphs(new, pools);
}

static bool is_steady_graph(const struct change *change)
{
    return change->subject == SUBJECT_KERNEL && !change->warmup && is_graph(change);
}

static bool is_in_the_same_graphs(const struct change *node)
{
    const struct entry *old = node->entries[OLD], *new = node->entries[NEW];
    if (!old || !new || map_count(&old->graphs) != map_count(&new->graphs))
        return false;
    for (const char *graph = map_first(&old->graphs); graph; graph = map_next(graph))
        if (!map_find(&new->graphs, graph, strlen(graph)))
            return false;
    return true;
}

/* Whether as many graphs are launched as before, and no launches went into them or came out. */
static bool keeps_its_launches(const struct diff *diff)
{
    double counts[SIDES] = {0};
    for (const struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        if (each->subject == SUBJECT_STRUCTURE && strcmp(each->name, "graph") == 0)
            return false;
        for (enum side_id side = 0; side < SIDES && is_steady_graph(each); side++)
            counts[side] += value_on(&each->of[MEASURE_COUNT], side);
    }
    return fmin(counts[OLD], counts[NEW]) >= ALIKE_RUNS_SHARE * fmax(counts[OLD], counts[NEW]);
}

static void make_effect(struct change *change)
{
    change->is_cause = false;
    change->section = SECTION_EFFECTS;
}

/* Its count only follows the graphs' launches, so all that it has to tell is the time of a run. */
static void judge_by_each_run(const struct diff *diff, struct change *node)
{
    const struct comparison *each = &node->each[EACH_EXEC];
    if (!each->changed) {
        make_effect(node);
        return;
    }
    node->lead = MEASURE_EXEC;
    node->impact_ns = growth(each) * value_on(&node->of[MEASURE_COUNT], NEW);
    node->score = fabs(node->impact_ns) * (diff->confirmed ? 1 : UNCONFIRMED_WEIGHT);
}

void weigh_nodes(struct diff *diff)
{
    if (!compares_nodes(diff))
        return;
    bool keeps_launches = keeps_its_launches(diff), tells[2] = {false, false};
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        if (each->part_of && is_steady_graph(each))
            ((struct change *)each->part_of)->inside_ns += each->inside_ns;
        if (each->subject != SUBJECT_NODE || !each->is_cause)
            continue;
        if (each->of[MEASURE_COUNT].changed && (!keeps_launches || is_in_the_same_graphs(each)))
            judge_by_each_run(diff, each);
        tells[each->impact_ns > 0] |= each->is_cause;
    }
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        bool is_replaced =
            each->subject == SUBJECT_STRUCTURE && strcmp(each->name, "other_graphs") == 0;
        double growth_ns = growth(&each->of[MEASURE_EXEC]);
        bool runs_longer = each->lead == MEASURE_EXEC || count_barely_moved(each);
        if ((is_replaced || (is_steady_graph(each) && runs_longer)) && each->is_cause &&
            tells[growth_ns > 0] && each->inside_ns / growth_ns >= MOSTLY_SHARE)
            make_effect(each);
    }
}
