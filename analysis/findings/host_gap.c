/* The GPU idle while the host runs the program's own code. */
#include "analysis/findings/rules.h"

#include "analysis/study/gaps.h"

static int64_t idle_own_code_ns(const struct study *study, const struct gap *gap)
{
    if (!gap->previous || is_dispatch(study->trace, gap, gap->host_ns) ||
        gap_is_startup(study, gap))
        return 0;
    int64_t to_ns = least(gap->from_ns + gap->host_ns, study->phases.steady_to_ns);
    return to_ns - gap->from_ns - spans_within(&study->gpu_busy, gap->from_ns, to_ns);
}

static enum edit skip_gap(const struct change *change, const struct call *call)
{
    return change->gap_ends[call - change->trace->calls] == change->call->place + 1 ? SKIP_GAP
                                                                                    : KEEP;
}

/* Queries, and calls that a library makes on a thread of its own, do not tell the user where the
 * program was. The gaps on either side of them are one. */
static bool is_landmark(const struct trace *trace, const struct call *call)
{
    return is_work(call) || is_synchronize(call) ||
           (call->kind != KIND_SYNC && !place_at(trace, call->place)->source.in_library);
}

static const struct call *last_use_before(const struct trace *trace, const struct call *call)
{
    const struct call *before = call - 1;
    while (before > trace->calls + trace->first_started && !is_landmark(trace, before))
        before--;
    return before;
}

/* The last to be opened of those that cover most of a gap. */
static const char *range_around(const struct trace *trace, int64_t from_ns, int64_t to_ns)
{
    for (uint32_t i = trace->range_count; i-- > 0;) {
        const struct range *range = &trace->ranges[i];
        int64_t covered_ns =
            least(to_ns, range->start_ns + range->host_ns) - most(from_ns, range->start_ns);
        if (reaches(covered_ns, BOUND_PERCENT, to_ns - from_ns))
            return range_name(trace, i);
    }
    return "";
}

static void say_between(struct finding *finding, const struct trace *trace,
                        const struct call *before, const struct call *call)
{
    char *from = short_name(place_name(trace, before)), *to = short_name(place_name(trace, call));
    bool has_line = place_at(trace, call->place)->source.line;
    const char *quote = has_line ? "" : "`";
    if (before->place == call->place && has_line)
        SAY(finding, "between one CUDA call at %s and its next", to);
    else
        SAY(finding, "between %s%s%s and %s%s%s", quote, from, quote, quote, to, quote);
    free(from);
    free(to);
}

static void report(struct findings *findings, const struct study *study,
                   const struct suspect *suspect, const uint32_t *gap_ends)
{
    struct finding *finding = finding_at(findings, study, suspect->worst);
    const struct call *before = last_use_before(study->trace, suspect->worst);
    finding->start_ns = return_ns(before);
    finding->length_ns = or_zero(suspect->worst->start_ns - finding->start_ns);
    free(finding->range);
    finding->range =
        copy_text(range_around(study->trace, finding->start_ns, suspect->worst->start_ns));
    finding->time_ns = suspect->time_ns;
    finding->count = suspect->count;
    SAY(finding, "The GPU sat idle for %s while the host ran its own code ",
        TIME(suspect->time_ns));
    say_between(finding, study->trace, before, suspect->worst);
    if (suspect->count > 1)
        SAY(finding, ": %s, %s on average and %s at worst", units_times(suspect->count).text,
            TIME(suspect->time_ns / suspect->count), TIME(suspect->worst_ns));
    SAY(finding, ".");
    finding_note(finding, "longest_ns", suspect->worst_ns);
    /* Loading a batch takes milliseconds, and is seldom on the line that uses it. */
    if (study->trace->python && suspect->time_ns / suspect->count < NOTABLE_NS &&
        before->place == suspect->worst->place)
        ADVISE(finding, "%s", findings->remedies->cut_dispatch);
    else
        ADVISE(finding, "%s", findings->remedies->prefetch);
    struct change change = {skip_gap, study->trace, .call = suspect->worst, .gap_ends = gap_ends};
    finding_save_by(finding, study, what_if_saving(study, &change), "Hiding all of it");
}

void find_host_gap(struct findings *findings, const struct study *study)
{
    if (!study->gpu_timed)
        return;
    struct suspect *suspects = suspects_new(study);
    const struct trace *trace = study->trace;
    uint32_t *gap_ends = allocate_array(trace->call_count, sizeof *gap_ends);
    const struct call *first = NULL; /* after the last landmark */
    int64_t idle_ns = 0;
    EACH_GAP(study, gap) {
        const struct call *call = gap.call;
        if (is_in_window(study, gap.from_ns))
            idle_ns += idle_own_code_ns(study, &gap);
        first = first ? first : call;
        if (!is_landmark(trace, call))
            continue;
        if (idle_ns > 0 && (call->marks & SELECTED)) {
            suspect_add(&suspects[call->place], call, idle_ns);
            for (; first <= call; first++)
                gap_ends[first - trace->calls] = call->place + 1;
        }
        first = NULL;
        idle_ns = 0;
    }
    size_t count = suspects_rank(study, suspects);
    for (size_t i = 0; i < count && i < FINDINGS_PER_KIND; i++)
        if (is_notable(suspects[i].time_ns, NOTABLE_HOST_PERCENT, working_ns(&study->wall)))
            report(findings, study, &suspects[i], gap_ends);
    free(gap_ends);
    free(suspects);
}
