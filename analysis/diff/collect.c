#include "analysis/diff/collect.h"

void sums_add_call(struct sums *sums, const struct call *call)
{
    /* How often a program polls is a matter of timing. */
    sums->of[MEASURE_COUNT] += !(call->tags & TAG_POLL);
    sums->of[MEASURE_OVERHEAD] += (double)unblocked_ns(call);
    sums->of[MEASURE_WAITING] += (double)waited_ns(call);
    if (!is_work(call))
        return;
    sums->of[MEASURE_EXEC] += (double)or_zero(call->exec_ns);
    sums->of[MEASURE_BYTES] += (double)or_zero(call->bytes);
    sums->untimed |= call->exec_ns == UNMEASURED;
    if (call->queue_ns != UNMEASURED) {
        sums->of[MEASURE_QUEUE] += (double)call->queue_ns * call->weight;
        sums->of[MEASURE_QUEUED] += call->weight;
    }
}

void collect_sums(const struct collector *collector, struct entry *entry, const struct sums *sums)
{
    double weight = weight_in_run(collector, entry->warmup);
    for (enum measure measure = 0; measure < ALL_MEASURES; measure++)
        entry_values(collector->ledger, entry, measure)[collector->run] +=
            sums->of[measure] * weight;
    entry->untimed |= sums->untimed;
}

void collect_whole(const struct collector *collector, const struct entry *entry, double count)
{
    /* With a range selected, its occurrences say exactly where the steady state begins. */
    if (collector->study->selection->range)
        return;
    for (int warmup = 0; warmup <= 1; warmup++) {
        struct entry *stage =
            ledger_entry(collector->ledger, entry->subject, warmup, entry->identity, entry->spot);
        stage->totals = entry->totals;
        if (entry->name)
            entry_name(stage, entry->name, entry->symbol);
        entry_values(collector->ledger, stage, MEASURE_WHOLE)[collector->run] +=
            count * collector->warmup_weight;
    }
}

struct spot *collect_spot(const struct collector *collector, uint32_t place)
{
    const struct place *site = place_at(collector->study->trace, place);
    return site->cell ? ledger_spot(collector->ledger, &site->source) : NULL;
}

/* The first selected step may have to wait for work of the one before, which is none of its own.
 * Left in, that would weigh more in a short run than in a long one. */
static int64_t backlog_ns(const struct study *study)
{
    if (!study->selection->range)
        return 0;
    int64_t from_ns = spans_start_after(&study->window, study->phases.steady_from_ns), to_ns = 0;
    EACH_CALL(study->trace, call)
        if (call->start_ns < from_ns && is_timed_work(call) && !(call->marks & SELECTED))
            to_ns = most(to_ns, gpu_end_ns(call));
    return least(spans_within(&study->window, from_ns, to_ns),
                 least(study->wall.steady.parts_ns[PART_WAITING], study->wall.steady.gpu_busy_ns));
}

int64_t collect_times(const struct collector *collector)
{
    const struct study *study = collector->study;
    const struct phases *phases = &study->phases;
    const struct split *steady = &study->wall.steady;
    const struct spans *recorded = &study->recorded;
    int64_t backlog = backlog_ns(study);
    int64_t span_ns = spans_within(recorded, phases->steady_from_ns, phases->steady_to_ns);
    int64_t steady_ns = working_ns(&study->wall) - backlog;
    const int64_t times_ns[TOTAL_COUNT] = {
        [TOTAL_WARMUP] =
            spans_within(recorded, 0, phases->end_ns) - span_ns + steady->parts_ns[PART_STARTUP],
        [TOTAL_BEFORE_CUDA] =
            spans_within(recorded, 0, least(phases->first_call_ns, phases->steady_from_ns)),
        [TOTAL_AFTER_GPU] = spans_within(recorded, phases->steady_to_ns, phases->end_ns),
        [TOTAL_HOST] = steady->parts_ns[PART_HOST],
        [TOTAL_LAUNCH] = steady->parts_ns[PART_LAUNCH],
        [TOTAL_WAITING] = steady->parts_ns[PART_WAITING] - backlog,
        [TOTAL_TRANSFERS] = steady->parts_ns[PART_TRANSFERS],
        [TOTAL_ALLOCATION] = steady->parts_ns[PART_ALLOCATION],
        [TOTAL_PROFILER] = steady->parts_ns[PART_PROFILER],
        [TOTAL_GPU_BUSY] = steady->gpu_busy_ns - backlog,
        [TOTAL_GPU_IDLE] = steady_ns - (steady->gpu_busy_ns - backlog),
        [TOTAL_OUTSIDE] = span_ns - steady->wall_ns,
    };
    for (enum total total = 0; total < TOTAL_COUNT; total++)
        ledger_total(collector->ledger, total, MEASURE_TIME)[collector->run] +=
            (double)or_zero(times_ns[total]) * weight_in_run(collector, total < TOTAL_STEADY);
    return steady_ns;
}
