/* Steps that keep getting slower, or keep taking more memory. */
#include "analysis/findings/contrast.h"
#include "analysis/findings/pauses.h"
#include "analysis/support/quantile.h"

#include <inttypes.h>

/* The steps after warm-up, in equal parts. */
struct blocks {
    struct step_run runs[CREEP_BLOCKS];
    int64_t median_ns[CREEP_BLOCKS], launches[CREEP_BLOCKS]; /* the second is a median too */
};

static bool cut_into_blocks(struct blocks *blocks, const struct study *study)
{
    size_t first = (size_t)most(study->first_step, study->steps.warmup);
    size_t count = (size_t)or_zero((int64_t)study->end_step - (int64_t)first);
    if (count < (size_t)CREEP_BLOCKS * CREEP_BLOCK_STEPS)
        return false;
    int64_t *times_ns = allocate_array(count, sizeof *times_ns);
    int64_t *launches = allocate_array(count, sizeof *launches);
    for (size_t i = 0; i < count; i++) {
        times_ns[i] = study->steps.list[first + i].time_ns;
        launches[i] = study->steps.list[first + i].launches;
    }
    for (size_t block = 0; block < CREEP_BLOCKS; block++) {
        size_t from = block * count / CREEP_BLOCKS, to = (block + 1) * count / CREEP_BLOCKS;
        blocks->runs[block] = (struct step_run){&study->steps.list[first + from], to - from};
        blocks->median_ns[block] = rank_median((struct ranked){times_ns + from, NULL, to - from});
        blocks->launches[block] = rank_median((struct ranked){launches + from, NULL, to - from});
    }
    free(times_ns);
    free(launches);
    return true;
}

static bool keeps_rising(const int64_t values[CREEP_BLOCKS])
{
    for (size_t i = 1; i < CREEP_BLOCKS; i++)
        if (values[i] <= values[i - 1] || reaches(values[i] - values[i - 1], ONE_RISE_PERCENT,
                                                  values[CREEP_BLOCKS - 1] - values[0]))
            return false;
    return true;
}

/* A host that speeds up for a while breaks the rise in time, but not that in launches. */
static bool grows_steadily(const struct blocks *blocks)
{
    const int64_t *launches = blocks->launches;
    return keeps_rising(blocks->median_ns) ||
           (keeps_rising(launches) &&
            reaches(launches[CREEP_BLOCKS - 1], CREEP_PERCENT, launches[0]));
}

/* What the steps allocated, if each block did so and none freed anything; otherwise nothing. */
static struct suspect find_leak(const struct study *study, const struct blocks *blocks)
{
    struct suspect leak = {0};
    int64_t totals[CREEP_BLOCKS] = {0};
    const struct step_run *final = &blocks->runs[CREEP_BLOCKS - 1];
    size_t block = 0;
    EACH_SPECIAL_CALL(study->trace, call) {
        if (call->kind != KIND_MEMORY || !did_run(call) ||
            call->start_ns < blocks->runs->first->start_ns ||
            call->start_ns >= final->first[final->count - 1].host_end_ns)
            continue;
        if (has_trait(study->trace, call, FREES))
            return (struct suspect){0};
        while (block + 1 < CREEP_BLOCKS &&
               call->start_ns >= blocks->runs[block + 1].first->start_ns)
            block++;
        leak.others += leak.last && call->bytes > leak.last->bytes;
        suspect_add(&leak, call, unblocked_ns(call));
        add_capped(&leak.bytes, or_zero(call->bytes));
        totals[block] = leak.bytes;
    }
    /* An allocator that is settling on shapes that vary asks for less and less. */
    bool is_even = reaches(leak.bytes - totals[CREEP_BLOCKS - 2], EVEN_GROWTH_PERCENT,
                           leak.bytes / CREEP_BLOCKS);
    return keeps_rising(totals) && is_even && leak.bytes >= GROWING_BYTES ? leak
                                                                          : (struct suspect){0};
}

/* The median of a few steps at one end of a run. */
static int64_t end_median_ns(struct step_run run, bool is_last)
{
    int64_t times_ns[CREEP_END_STEPS];
    size_t count = run.count < CREEP_END_STEPS ? run.count : CREEP_END_STEPS;
    for (size_t i = 0; i < count; i++)
        times_ns[i] = run.first[is_last ? run.count - 1 - i : i].time_ns;
    return rank_median((struct ranked){times_ns, NULL, count});
}

static bool has_more_launches(const struct contrast *contrast)
{
    return reaches(contrast->launches.slower, CREEP_PERCENT, contrast->launches.other);
}

static void explain_own_code(struct finding *finding, const struct remedies *remedies,
                             const struct study *study, const struct blocks *blocks,
                             const struct contrast *contrast)
{
    const struct trace *trace = study->trace;
    struct blame blame = {0};
    int64_t count = blame_rise(&blame, study, blocks->runs[CREEP_BLOCKS - 1], blocks->runs[0]);
    enum cause cause = leading_cause(blame.causes_ns, BOUND_PERCENT, contrast->rise_ns * count);
    if (cause) {
        SAY(finding, "the GPU idles for %s more a step, in which the host ",
            TIME(contrast->rise_ns));
        finding_blame(finding, &blame, cause);
    } else {
        SAY(finding, "the host's own code ");
        finding_say_between(finding, trace, last_use_before(trace, contrast->call), contrast->call);
        SAY(finding, " goes from idling the GPU for %s a step to %s", TIME(contrast->time_ns.other),
            TIME(contrast->time_ns.slower));
    }
    if (!cause || cause == CAUSE_HOST_COMPUTE || cause == CAUSE_IO)
        ADVISE(finding,
               "Look there for a list or a log that the loop adds to, and goes through again.");
    else if (cause == CAUSE_GC)
        ADVISE(finding,
               "Each collection has more to walk, so look for objects that the loop keeps.");
    else
        advise_on_cause(finding, remedies, &blame, cause, PAUSES_ALWAYS);
    blame_release(&blame);
}

static void explain(struct finding *finding, const struct remedies *remedies,
                    const struct study *study, const struct blocks *blocks,
                    const struct contrast *contrast)
{
    const struct trace *trace = study->trace;
    const struct call *call = contrast->call;
    SAY(finding, " From the first sixth of them to the last, ");
    if (has_more_launches(contrast)) {
        bool is_backward =
            reaches(contrast->borrowed.slower - contrast->borrowed.other, BOUND_PERCENT,
                    contrast->launches.slower - contrast->launches.other);
        SAY(finding, "a step's launches go from %s to %s", COUNT(contrast->launches.other),
            COUNT(contrast->launches.slower));
        if (*finding->site)
            SAY(finding, ", most of all");
        finding_say_where(finding);
        ADVISE(finding, "%s",
               is_backward && remedies->cut_history
                   ? remedies->cut_history
                   : "Each step does more than the last. Look for a list or a history that the "
                     "loop adds to, and goes through again.");
    } else if (contrast->expense == EXPENSE_GPU || contrast->expense == EXPENSE_CALLS) {
        const struct label *label = label_at(trace, call->label);
        finding_say_name(finding, contrast->expense == EXPENSE_GPU ? label_title(label)
                                                                   : label_function(label));
        finding_say_where(finding);
        SAY(finding, " goes from %s a step to %s", TIME(contrast->time_ns.other),
            TIME(contrast->time_ns.slower));
        ADVISE(finding,
               "If its input grows by design, as a cache of tokens does, that is its cost. "
               "Otherwise look for an array that the loop keeps adding to.");
    } else if (contrast->expense == EXPENSE_OWN_CODE) {
        explain_own_code(finding, remedies, study, blocks, contrast);
    } else {
        SAY(finding, "the host takes %s more %s", TIME(contrast->rise_ns),
            contrast->expense == EXPENSE_WAITING ? "to wait for the GPU"
                                                 : "to make the same launches");
        ADVISE(finding, "The trace does not show why. See whether another process takes more and "
                        "more of the machine.");
    }
    SAY(finding, ".");
}

static void report_time(struct findings *findings, const struct study *study,
                        const struct blocks *blocks, const struct contrast *contrast,
                        int64_t grown_bytes)
{
    struct step_run first = blocks->runs[0], last = blocks->runs[CREEP_BLOCKS - 1];
    const struct step *end = last.first + last.count;
    /* The ends themselves, unless noise has them inside their blocks' medians. */
    struct growth growth = {least(end_median_ns(first, false), blocks->median_ns[0]),
                            most(end_median_ns(last, true), blocks->median_ns[CREEP_BLOCKS - 1])};
    struct finding *finding = finding_at(findings, study, contrast->call);
    for (const struct step *step = first.first; step < end; step++)
        finding->time_ns +=
            or_zero(step->time_ns - (step->is_slow ? step->excess_ns : 0) - growth.first_ns);
    finding->count = end - first.first;
    finding->saving_ns = finding->time_ns;
    finding->step_saving_ns = finding->time_ns / finding->count;
    finding->start_ns = step_from_ns(end - 1);
    finding->length_ns = end[-1].time_ns;
    SAY(finding,
        "Steps keep getting slower: from %s at step %" PRId64 " to %s at step %" PRId64 ".",
        TIME(growth.first_ns), step_index(study, first.first), TIME(growth.last_ns),
        step_index(study, end - 1));
    explain(finding, findings->remedies, study, blocks, contrast);
    if (grown_bytes)
        SAY(finding, " Memory grows too, by %s.", units_bytes(grown_bytes).text);
    ADVISE(finding, " At the first steps' pace the loop would take %s less.",
           TIME(finding->time_ns));
    finding_note(finding, "first_ns", growth.first_ns);
    finding_note(finding, "last_ns", growth.last_ns);
    finding_note(finding, "first_launches", contrast->launches.other);
    finding_note(finding, "last_launches", contrast->launches.slower);
    finding_note(finding, "bytes", grown_bytes);
    findings->told.launches_creep = has_more_launches(contrast);
    if (!findings->growth.last_ns)
        findings->growth = growth;
}

/* A framework's allocator asks for more at whichever line finds its cache empty. */
static void report_memory(struct findings *findings, const struct study *study,
                          const struct suspect *leak)
{
    struct finding *finding = study->trace->python ? finding_add(findings, "", "", "")
                                                   : finding_at(findings, study, leak->last);
    finding->path = study->path;
    finding->start_ns = leak->last->start_ns;
    finding->time_ns = leak->time_ns;
    finding->count = study->end_step - most(study->first_step, study->steps.warmup);
    SAY(finding, "Memory keeps growing, by %s a step: %s steps allocated %s and freed none.",
        units_bytes(leak->bytes / finding->count).text, COUNT(finding->count),
        units_bytes(leak->bytes).text);
    if (study->trace->python && reaches(leak->others, NEEDLESS_PERCENT, leak->count - 1))
        ADVISE(finding, "Each allocation is larger than the last, so the allocator's cache cannot "
                        "serve it. If the inputs grow by design, run the largest first.");
    else
        ADVISE(finding, "%s", findings->remedies->let_go);
    finding_note(finding, "bytes", leak->bytes);
}

void find_creeping_step(struct findings *findings, const struct study *study)
{
    struct blocks blocks;
    if (study->selection->range || !cut_into_blocks(&blocks, study))
        return;
    struct suspect leak = find_leak(study, &blocks);
    int64_t first_ns = blocks.median_ns[0], last_ns = blocks.median_ns[CREEP_BLOCKS - 1];
    struct contrast contrast = {0};
    if (grows_steadily(&blocks) && reaches(last_ns, CREEP_PERCENT, first_ns) &&
        !reaches(findings->told.slowdown_ns, ONE_RISE_PERCENT, last_ns - first_ns)) {
        struct contraster contraster = {0};
        contrast =
            contrast_steps(&contraster, study, blocks.runs[CREEP_BLOCKS - 1], blocks.runs[0]);
        contraster_release(&contraster);
    }
    bool has_more_work = has_more_launches(&contrast) || contrast.expense == EXPENSE_GPU;
    if (contrast.call && (has_more_work || reaches(last_ns, HOST_CREEP_PERCENT, first_ns)) &&
        (last_ns - first_ns) * (int64_t)blocks.runs->count >= NOTABLE_NS)
        report_time(findings, study, &blocks, &contrast, leak.bytes);
    else if (leak.bytes)
        report_memory(findings, study, &leak);
}
