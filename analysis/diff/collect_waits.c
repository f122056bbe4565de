/* A wait is counted by what the call is, since whether it had to wait is a matter of timing. Its
 * time is what was measured, whatever the call. */
#include "analysis/diff/collect.h"

#include "analysis/diff/thresholds.h"
#include "analysis/study/awaited.h"
#include "analysis/study/tally.h"

struct group {
    const struct call *first;
    bool warmup, outside; /* the selected range */
    struct sums sums;
    struct map waited_for;
};

const char *wait_name(const struct trace *trace, const struct call *call)
{
    if (call->tags & TAG_QUEUE_FULL)
        return "full launch queue";
    if (has_trait(trace, call, UPLOADS | DOWNLOADS))
        return has_trait(trace, call, UPLOADS) ? "copy to the GPU" : "copy from the GPU";
    return label_function(label_at(trace, call->label));
}

static void enter_group(const struct collector *collector, struct group *group)
{
    const struct call *call = group->first;
    struct entry *entry = ledger_entry(collector->ledger, SUBJECT_WAIT, group->warmup,
                                       wait_name(collector->study->trace, call),
                                       collect_spot(collector, call->place));
    entry->totals = 1U << TOTAL_WAITS;
    entry->is_copy = is_copy(call);
    group->sums.untimed = !collector->study->gpu_timed;
    collect_sums(collector, entry, &group->sums);
    collect_whole(collector, entry, group->sums.of[MEASURE_COUNT]);

    /* Work on several streams at once adds up to more than the wait. */
    double traced_ns = 0, waiting_ns = group->sums.of[MEASURE_WAITING];
    for (const struct share *each = map_first(&group->waited_for); each; each = map_next(each))
        traced_ns += (double)each->time_ns;
    double weight = weight_in_mean(collector, group->warmup);
    for (const struct share *each = map_first(&group->waited_for); each; each = map_next(each))
        tally_add(&entry->waited_for, each->name,
                  (int64_t)((double)each->time_ns / traced_ns * waiting_ns * weight));
    if (traced_ns == 0)
        tally_add(&entry->waited_for, "", (int64_t)(waiting_ns * weight));
}

/* A wait drains the GPU, and is blamed for all its idling until the next one. */
struct drain {
    struct group *group; /* NULL if it is not counted */
    int64_t from_ns;
};

static void end_drain(const struct drain *drain, const struct collector *collector, int64_t to_ns)
{
    if (!drain->group || drain->group->warmup || to_ns <= drain->from_ns)
        return;
    const struct typical *typical = collector->typical;
    int64_t time_ns =
        typical ? spans_within(&typical->time, drain->from_ns, to_ns) : to_ns - drain->from_ns;
    const struct spans *busy = typical ? &typical->gpu_busy : &collector->study->gpu_busy;
    drain->group->sums.of[MEASURE_IDLE] +=
        (double)(time_ns - spans_within(busy, drain->from_ns, to_ns));
}

static struct group *group_for(struct catalog *groups, const struct call *call, bool warmup)
{
    bool outside = !warmup && !(call->marks & SELECTED);
    const uint32_t key[] = {call->label, call->place, warmup, outside, call->tags & TAG_QUEUE_FULL};
    struct group *group =
        catalog_at(groups, catalog_number(groups, key, sizeof key, sizeof *group));
    group->first = group->first ? group->first : call;
    group->warmup = warmup;
    group->outside = outside;
    return group;
}

/* NULL if its time is left out. */
static struct group *step_group_for(struct catalog *groups, const struct study *study,
                                    const struct call *call, bool counts)
{
    const struct step *step = step_of_call(study, call);
    struct group *group = step ? group_for(groups, call, false) : NULL;
    if (group && counts)
        sums_note_step(&group->sums, step);
    return group && is_typical(step) ? group : NULL;
}

static struct group *stage_group_for(struct catalog *groups, const struct study *study,
                                     const struct call *call)
{
    bool warmup = is_warmup_call(study, call);
    if (!warmup && !(call->marks & SELECTED) &&
        call->start_ns < spans_start_after(&study->window, 0))
        return NULL;
    return group_for(groups, call, warmup);
}

void collect_waits(const struct collector *collector)
{
    const struct study *study = collector->study;
    const struct trace *trace = study->trace;
    struct catalog groups = {0};
    struct awaited awaited;
    awaited_start(&awaited, trace);
    awaited.whole_graphs = true; /* the other side may have no nodes */
    /* The synchronize that ends a copy is one wait with it. */
    const struct call **copies = allocate_array(trace->threads.count, sizeof(struct call *));
    struct drain drain = {0};
    EACH_CALL(trace, call) {
        bool counts = is_bound_to_wait(trace, call);
        if (!did_run(call) || !(counts || call->kind == KIND_SYNC || waited_ns(call) > 0))
            continue;
        const struct call *owner = call->marks & ENDS_COPY ? copies[call->thread] : call;
        copies[call->thread] = call;
        if (counts) {
            end_drain(&drain, collector, call->start_ns);
            drain = (struct drain){NULL, return_ns(call)};
        }
        struct group *group = collector->typical ? step_group_for(&groups, study, owner, counts)
                                                 : stage_group_for(&groups, study, owner);
        if (!group)
            continue;
        group->sums.of[MEASURE_COUNT] += counts;
        group->sums.of[MEASURE_WAITING] += (double)waited_ns(call);
        group->sums.of[MEASURE_OVERHEAD] +=
            call->kind == KIND_SYNC ? (double)unblocked_ns(call) : 0;
        drain.group = counts ? group : drain.group;
        awaited_tally(&awaited, call, &group->waited_for);
    }
    end_drain(&drain, collector, study->phases.steady_to_ns);
    for (uint32_t i = 0; i < groups.count; i++) {
        struct group *group = catalog_at(&groups, i);
        /* A wait that follows each step, such as for its loss, is one per step too. */
        double count = group->sums.of[MEASURE_COUNT];
        if (!group->outside || (count > 1 && count >= IN_MOST_STEPS * (double)study->occurrences))
            enter_group(collector, group);
        map_clear(&group->waited_for, NULL);
    }
    free(copies);
    awaited_release(&awaited);
    catalog_clear(&groups, NULL);
}
