#include "analysis/diff/collect.h"

/* One for each node of the tree of ranges. */
struct group {
    char *path;
    bool in_library, repeats_when_steady;
    double occurrences[2]; /* in the steady state, and in warm-up; like the next */
    struct sums sums[2];
};

static void start_group(struct group *groups, const struct study *study, uint32_t number)
{
    const struct range_node *node = range_node_at(study->trace, number);
    const char *name = label_at(study->trace, study->trace->ranges[node->first_range].label)->name;
    /* `step 1` and `step 2` are one range to whoever asks for `step *`. */
    name = selects_range(study->selection, name) ? study->selection->range : name;
    groups[number].path = node->parent == NONE
                              ? copy_text(name)
                              : format_text("%s / %s", groups[node->parent].path, name);
    groups[number].in_library = node->in_library;
}

/* NULL if it is left out. One that is open once, around a whole loop, counts as steady. */
static struct sums *sums_for(const struct study *study, struct group *group, uint32_t index)
{
    const struct range *range = &study->trace->ranges[index];
    int64_t from_ns = study->phases.steady_from_ns;
    bool steady = group->repeats_when_steady
                      ? is_in_steady_state(study, range->start_ns)
                      : range->start_ns < from_ns && range->start_ns + range->host_ns > from_ns;
    if (group->in_library || (steady && !study->selected_ranges[index]))
        return NULL;
    struct sums *sums = &group->sums[!steady];
    int64_t time_ns = range->host_ns;
    if (steady) {
        from_ns = most(from_ns, range->start_ns);
        int64_t to_ns = least(range->start_ns + range->host_ns, study->phases.steady_to_ns);
        time_ns = or_zero(to_ns - from_ns - spans_within(&study->startup, from_ns, to_ns));
    }
    sums->of[MEASURE_TIME] += (double)time_ns;
    group->occurrences[!steady]++;
    return sums;
}

/* Likewise by step. One that outlasts the next step too, such as an epoch, is no part of a step. */
static struct sums *step_sums_for(const struct study *study, struct group *group, uint32_t index)
{
    const struct range *range = &study->trace->ranges[index];
    const struct step *step = group->in_library ? NULL : compared_step(study, range->start_ns);
    if (!step || range->host_ns > 2 * (step->host_end_ns - step->start_ns))
        return NULL;
    sums_note_step(group->sums, step);
    if (!is_typical(step))
        return NULL;
    group->sums->of[MEASURE_TIME] += (double)range->host_ns;
    group->occurrences[false]++;
    return group->sums;
}

static void enter_group(const struct collector *collector, struct group *group)
{
    for (int warmup = 0; warmup <= 1; warmup++) {
        struct sums *sums = &group->sums[warmup];
        double occurrences = group->occurrences[warmup];
        if (occurrences == 0)
            continue;
        sums->of[MEASURE_COUNT] = occurrences;
        struct entry *entry =
            ledger_entry(collector->ledger, SUBJECT_RANGE, warmup, group->path, NULL);
        collect_sums(collector, entry, sums);
        collect_whole(collector, entry, occurrences);
    }
    free(group->path);
}

void collect_ranges(const struct collector *collector)
{
    const struct study *study = collector->study;
    const struct trace *trace = study->trace;
    const struct range *ranges = trace->ranges;
    struct group *groups = allocate_array(trace->range_tree.count, sizeof *groups);
    struct sums **sums = allocate_array(trace->range_count, sizeof(struct sums *));
    for (uint32_t i = 0; i < trace->range_tree.count; i++)
        start_group(groups, study, i);
    for (uint32_t i = 0; i < trace->range_count; i++)
        groups[ranges[i].node].repeats_when_steady |= is_in_steady_state(study, ranges[i].start_ns);
    for (uint32_t i = 0; i < trace->range_count; i++)
        sums[i] =
            (collector->typical ? step_sums_for : sums_for)(study, &groups[ranges[i].node], i);
    EACH_CALL(trace, call)
        for (uint32_t i = did_run(call) ? call->range : NONE; i != NONE; i = ranges[i].parent)
            if (sums[i] == &groups[ranges[i].node].sums[true] ||
                (sums[i] &&
                 (collector->typical ? !is_one_time(call) : is_steady_call(study, call))))
                sums_add_call(sums[i], call);
    for (uint32_t i = 0; i < trace->range_tree.count; i++)
        enter_group(collector, &groups[i]);
    free(sums);
    free(groups);
}
