#include "analysis/diff/collect.h"

/* The ranges that have one name inside the same others. */
struct group {
    char *path;
    bool in_library, repeats_when_steady;
    double occurrences[2]; /* in the steady state, and in warm-up; like the next */
    struct sums sums[2];
};

static uint32_t group_for(struct catalog *groups, const struct study *study, uint32_t index,
                          uint32_t parent)
{
    const struct range *range = &study->trace->ranges[index];
    const uint32_t key[] = {parent, range->label};
    uint32_t number = catalog_number(groups, key, sizeof key, sizeof(struct group));
    struct group *group = catalog_at(groups, number);
    const struct group *outer = parent == NONE ? NULL : catalog_at(groups, parent);
    const struct label *label = label_at(study->trace, range->label);
    if (!group->path) {
        /* `step 1` and `step 2` are one range to whoever asks for `step *`. */
        const char *name =
            selects_range(study->selection, label->name) ? study->selection->range : label->name;
        group->path = format_text("%s%s%s", outer ? outer->path : "", outer ? " / " : "", name);
        group->in_library = (label->traits & LIBRARY_RANGE) || (outer && outer->in_library);
    }
    group->repeats_when_steady |= is_in_steady_state(study, range->start_ns);
    return number;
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
    if (!trace->range_count)
        return;
    struct catalog groups = {0};
    struct occurrence {
        uint32_t group;
        struct sums *sums;
    } *each = allocate_array(trace->range_count, sizeof *each);
    for (uint32_t i = 0; i < trace->range_count; i++) {
        uint32_t parent = trace->ranges[i].parent;
        each[i].group = group_for(&groups, study, i, parent == NONE ? NONE : each[parent].group);
    }
    for (uint32_t i = 0; i < trace->range_count; i++)
        each[i].sums = sums_for(study, catalog_at(&groups, each[i].group), i);
    EACH_CALL(trace, call) {
        for (uint32_t i = did_run(call) ? call->range : NONE; i != NONE;
             i = trace->ranges[i].parent) {
            const struct group *group = catalog_at(&groups, each[i].group);
            if (each[i].sums == &group->sums[true] || (each[i].sums && is_steady_call(study, call)))
                sums_add_call(each[i].sums, call);
        }
    }
    for (uint32_t i = 0; i < groups.count; i++)
        enter_group(collector, catalog_at(&groups, i));
    free(each);
    catalog_clear(&groups, NULL);
}
