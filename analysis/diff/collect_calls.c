#include "analysis/diff/collect.h"

#include "analysis/model/gaps.h"

/* The calls of one stage that have one label and place. */
struct group {
    uint32_t label, place, warmup;
    struct sums sums;
};

static void add_gap(struct sums *sums, const struct study *study, const struct gap *gap,
                    const struct call *call)
{
    int64_t host_ns = steady_host_ns(study, gap, call);
    sums->of[MEASURE_HOST] += (double)host_ns;
    sums->of[MEASURE_DISPATCH] += is_dispatch(study->trace, host_ns, call) ? (double)host_ns : 0;
}

/* NULL for a synchronize, which is only a wait. */
static struct entry *entry_for(const struct collector *collector, const struct label *label,
                               bool warmup)
{
    if (label->kind == KIND_SYNC)
        return NULL;
    bool launches = label->kind == KIND_KERNEL || label->kind == KIND_GRAPH;
    bool copies = label->kind == KIND_MEMCPY || label->kind == KIND_MEMSET;
    const char *name = label->kind == KIND_MEMSET ? kind_names[KIND_MEMSET]
                       : launches || copies       ? label_title(label)
                                                  : label_function(label);
    enum subject subject = launches ? SUBJECT_KERNEL : copies ? SUBJECT_COPY : SUBJECT_CALL;
    struct entry *entry = ledger_entry(collector->ledger, subject, warmup,
                                       *label->symbol ? label->symbol : name, NULL);
    entry_name(entry, name, label->symbol);
    entry->meets |= !!(label->traits & COLLECTIVE);
    return entry;
}

static void enter_site(const struct collector *collector, const struct group *group,
                       struct entry *entry)
{
    struct spot *spot = collect_spot(collector, group->place);
    if (!spot)
        return;
    const struct label *label = label_at(collector->study->trace, group->label);
    const double *of = group->sums.of;
    double weight = (group->warmup ? collector->warmup_weight : collector->steady_weight) /
                    (double)collector->ledger->runs;
    spot_add_doing(spot, label_function(label));
    spot->calls += group->warmup ? 0 : of[MEASURE_COUNT] * weight;
    struct entry *site = ledger_entry(collector->ledger, SUBJECT_SITE, group->warmup, "", spot);
    collect_sums(collector, site, &group->sums);
    collect_whole(collector, site, of[MEASURE_COUNT]);
    if (!entry)
        return;
    spot_add_doing(spot, entry->identity);
    struct use *use = map_obtain(&entry->uses, &spot, sizeof(struct spot *), sizeof *use);
    use->spot = spot;
    use->count += of[MEASURE_COUNT] * weight;
    use->time_ns += (of[MEASURE_OVERHEAD] + of[MEASURE_EXEC]) * weight;
}

static void enter_group(const struct collector *collector, const struct group *group)
{
    const struct label *label = label_at(collector->study->trace, group->label);
    struct entry *entry = entry_for(collector, label, group->warmup);
    enter_site(collector, group, entry);
    if (!entry)
        return;
    double count = group->sums.of[MEASURE_COUNT];
    collect_sums(collector, entry, &group->sums);
    collect_whole(collector, entry, count);
    if (entry->subject == SUBJECT_KERNEL)
        collect_count(collector, TOTAL_LAUNCHES, group->warmup, count);
    else if (entry->subject == SUBJECT_COPY)
        collect_count(collector, TOTAL_COPIES, group->warmup, count);
    else if (label->kind == KIND_MEMORY)
        collect_count(collector, TOTAL_ALLOCATIONS, group->warmup, count);
    if (label->traits & (UPLOADS | DOWNLOADS)) {
        collect_count(collector, TOTAL_BYTES, group->warmup, count);
        ledger_total(collector->ledger, TOTAL_BYTES, MEASURE_BYTES)[collector->run] +=
            group->warmup ? 0 : group->sums.of[MEASURE_BYTES] * collector->steady_weight;
    }
}

void collect_calls(const struct collector *collector)
{
    const struct study *study = collector->study;
    struct catalog groups = {0};
    struct gap_walk walk = {0};
    EACH_CALL(study->trace, call) {
        struct gap gap = gap_before(&walk, call);
        bool warmup = is_warmup_call(study, call);
        if (!did_run(call) || !(warmup || (call->marks & SELECTED)))
            continue;
        const uint32_t key[] = {call->label, call->place, warmup};
        struct group *group =
            catalog_at(&groups, catalog_number(&groups, key, sizeof key, sizeof *group));
        group->label = call->label;
        group->place = call->place;
        group->warmup = warmup;
        sums_add_call(&group->sums, call);
        if (!warmup)
            add_gap(&group->sums, study, &gap, call);
    }
    for (uint32_t i = 0; i < groups.count; i++)
        enter_group(collector, catalog_at(&groups, i));
    catalog_clear(&groups, NULL);
}
