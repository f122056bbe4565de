/* The GPU idle while the host runs the program's own code. */
#include "analysis/findings/rules.h"

#include "analysis/model/gaps.h"

static int64_t idle_own_code_ns(const struct study *study, const struct gap *gap,
                                const struct call *call)
{
    if (!gap->previous || is_dispatch(study->trace, gap->host_ns, call) ||
        gap_is_startup(study, gap, call))
        return 0;
    int64_t to_ns = least(gap->from_ns + gap->host_ns, study->phases.steady_to_ns);
    return to_ns - gap->from_ns - spans_within(&study->gpu_busy, gap->from_ns, to_ns);
}

static enum edit skip_gap(const struct change *change, const struct call *call)
{
    return call->place == change->call->place && call >= change->call ? SKIP_GAP : KEEP;
}

/* Calls that use no GPU, such as an allocator's queries, do not tell the user where they are. */
static const struct call *last_use_before(const struct trace *trace, const struct call *call)
{
    const struct call *before = call - 1;
    while (before > trace->calls + trace->first_started && !is_work(before) &&
           !is_synchronize(before))
        before--;
    return before;
}

static void say_between(struct finding *finding, const struct trace *trace, const struct call *call)
{
    const struct call *before = last_use_before(trace, call);
    char *from = short_name(place_name(trace, before)), *to = short_name(place_name(trace, call));
    const char *quote = *finding->site ? "" : "`";
    if (before->place == call->place && *finding->site)
        SAY(finding, "between one CUDA call at %s and its next", to);
    else
        SAY(finding, "between %s%s%s and %s%s%s", quote, from, quote, quote, to, quote);
    free(from);
    free(to);
}

static void report(struct findings *findings, const struct study *study,
                   const struct suspect *suspect)
{
    struct finding *finding = finding_at(findings, study, suspect->worst);
    finding->time_ns = suspect->time_ns;
    finding->count = suspect->count;
    SAY(finding, "The GPU sat idle for %s while the host ran its own code ",
        TIME(suspect->time_ns));
    say_between(finding, study->trace, suspect->worst);
    if (suspect->count > 1)
        SAY(finding, ": %s, %s on average and %s at worst", units_times(suspect->count).text,
            TIME(suspect->time_ns / suspect->count), TIME(suspect->worst_ns));
    SAY(finding, ".");
    finding_note(finding, "longest_ns", suspect->worst_ns);
    ADVISE(finding, "%s", findings->dialect->prefetch);
    finding_save(finding, study,
                 replay_saving(study, &(struct change){skip_gap, .call = suspect->first}));
}

void find_host_gap(struct findings *findings, const struct study *study)
{
    if (!study->gpu_timed)
        return;
    struct suspect *suspects = suspects_new(study);
    struct gap_walk walk = {0};
    EACH_CALL(study->trace, call) {
        struct gap gap = gap_before(&walk, call);
        int64_t idle_ns = call->marks & SELECTED ? idle_own_code_ns(study, &gap, call) : 0;
        if (idle_ns > 0 && is_in_window(study, gap.from_ns))
            suspect_add(&suspects[call->place], call, idle_ns);
    }
    size_t count = suspects_rank(study, suspects);
    for (size_t i = 0; i < count && i < FINDINGS_PER_KIND; i++)
        if (is_notable(suspects[i].time_ns, NOTABLE_HOST_PERCENT, working_ns(&study->wall)))
            report(findings, study, &suspects[i]);
    free(suspects);
}
