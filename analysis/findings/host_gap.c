/* The GPU idle while the host runs the program's own code. */
#include "analysis/findings/pauses.h"

#include "analysis/study/gaps.h"

/* From when a gap counts; INT64_MAX if it does not. A step of torch.profiler's begins in the middle
 * of one, mostly with the loader. So the first recorded or selected step has its part of that. */
static int64_t counted_from_ns(const struct study *study, const struct gap *gap)
{
    if (gap->previous && is_in_window(study, gap->from_ns))
        return gap->from_ns;
    if (!study->steps.are_profilers)
        return INT64_MAX;
    return spans_start_after(&study->window, most(gap->from_ns, study->phases.steady_from_ns));
}

static int64_t idle_own_code_ns(const struct study *study, const struct gap *gap)
{
    int64_t from_ns = counted_from_ns(study, gap);
    int64_t to_ns = least(gap->from_ns + gap->host_ns, study->phases.steady_to_ns);
    if (from_ns >= to_ns || is_dispatch(study->trace, gap, gap->host_ns) ||
        gap_is_startup(study, gap))
        return 0;
    return to_ns - from_ns - spans_within(&study->gpu_busy, from_ns, to_ns) -
           idle_in_waits_ns(study, from_ns, to_ns);
}

static enum edit skip_gap(const struct change *change, const struct call *call)
{
    return change->gap_ends[call - change->trace->calls] ==
                   site_place(change->trace, change->call) + 1
               ? SKIP_GAP
               : KEEP;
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

/* Of the gaps that end at a place, as far as they are host code. */
static struct blame blame_gaps(const struct study *study, const uint32_t *gap_ends, uint32_t place)
{
    const struct spans *waits = &study->activities.gpu_waits;
    struct blame blame = {0};
    if (!study->activities.count)
        return blame;
    EACH_GAP(study, gap) {
        if (gap_ends[gap.call - study->trace->calls] != place + 1 ||
            idle_own_code_ns(study, &gap) <= 0)
            continue;
        int64_t to_ns = least(gap.from_ns + gap.host_ns, study->phases.steady_to_ns);
        for (int64_t from_ns = counted_from_ns(study, &gap), until_ns; from_ns < to_ns;
             from_ns = spans_end_at(waits, until_ns)) {
            until_ns = least(spans_start_after(waits, from_ns), to_ns);
            blame_add(&blame, study, &study->recorded, from_ns, until_ns);
        }
    }
    blame_estimate(&blame);
    blame_finish(&blame);
    return blame;
}

static void explain(struct finding *finding, const struct remedies *remedies,
                    const struct study *study, const struct suspect *suspect,
                    const uint32_t *gap_ends)
{
    const struct call *before = last_use_before(study->trace, suspect->worst);
    struct blame blame = blame_gaps(study, gap_ends, site_place(study->trace, suspect->worst));
    enum cause cause = leading_cause(blame.causes_ns, BOUND_PERCENT, suspect->time_ns);
    bool is_brief = suspect->time_ns / suspect->count < BRIEF_PAUSE_NS;
    if (cause) {
        finding_blame(finding, &blame, cause);
        enum pattern pattern = finding->count == 1 ? PAUSES_ONCE : PAUSES_ALWAYS;
        advise_on_cause(finding, remedies, &blame, cause, is_brief ? PAUSES_BRIEFLY : pattern);
    } else {
        SAY(finding, "ran its own code ");
        if (before == suspect->worst)
            SAY(finding, "before its first CUDA call");
        else
            finding_say_between(finding, study->trace, before, suspect->worst);
        bool is_one_line = study->trace->python && site_place(study->trace, before) ==
                                                       site_place(study->trace, suspect->worst);
        advise_on_no_cause(finding, study, &blame, is_one_line ? "" : remedies->hide);
    }
    blame_release(&blame);
}

/* Those of a place's pauses that are not far shorter than their mean, if they have nearly all its
 * time. A line that loads a batch and runs the model also pauses briefly between the two. */
static struct suspect main_pauses(const struct study *study, const struct suspect *all,
                                  const uint32_t *gap_ends)
{
    const struct trace *trace = study->trace;
    uint32_t place = site_place(trace, all->worst);
    struct suspect chief = {0};
    int64_t idle_ns = 0;
    EACH_GAP(study, gap) {
        if (gap_ends[gap.call - trace->calls] != place + 1)
            continue;
        idle_ns += idle_own_code_ns(study, &gap);
        if (!is_landmark(trace, gap.call))
            continue;
        if (reaches(idle_ns, MINOR_PAUSE_PERCENT, all->time_ns / all->count))
            suspect_add(&chief, gap.call, idle_ns);
        idle_ns = 0;
    }
    return reaches(chief.time_ns, ATTRIBUTED_PERCENT, all->time_ns) ? chief : *all;
}

static void report(struct findings *findings, const struct study *study,
                   const struct suspect *suspect, const uint32_t *gap_ends, bool outside_steps)
{
    struct finding *finding = finding_at(findings, study, suspect->worst);
    const struct call *before = last_use_before(study->trace, suspect->worst);
    finding->start_ns = before == suspect->worst ? study->phases.steady_from_ns : return_ns(before);
    finding->length_ns = or_zero(suspect->worst->start_ns - finding->start_ns);
    free(finding->range);
    finding->range =
        copy_text(range_around(study->trace, finding->start_ns, suspect->worst->start_ns));
    finding->time_ns = suspect->time_ns;
    struct suspect chief = main_pauses(study, suspect, gap_ends);
    finding->count = chief.count;
    if (outside_steps)
        append_text(&finding->subject, " outside");
    SAY(finding, "%s GPU sat idle for %s while the host ",
        outside_steps ? "Outside the steps, the" : "The", TIME(suspect->time_ns));
    explain(finding, findings->remedies, study, suspect, gap_ends);
    if (chief.count > 1)
        SAY(finding, ": %s, %s on average and %s at worst", units_times(chief.count).text,
            TIME(chief.time_ns / chief.count), TIME(suspect->worst_ns));
    SAY(finding, ".");
    finding_note(finding, "longest_ns", suspect->worst_ns);
    struct change change = {skip_gap, study->trace, .call = suspect->worst, .gap_ends = gap_ends};
    if (findings_cover(findings, study, "page_migration", suspect->worst) &&
        (!finding->cause || finding->cause == cause_words[CAUSE_HOST_COMPUTE].key)) {
        *finding->remedy = '\0';
        ADVISE(finding, "If that code touches the managed memory, it faults the pages back too. Do "
                        "that work on the GPU, or prefetch them to the CPU first.");
        finding->yields = true;
    }
    finding_save_by(finding, study, what_if_saving(study, &change), "Hiding all of it");
}

/* Brief work inside the line that launches too slowly is part of that finding. */
static bool is_launching(const struct findings *findings, const struct study *study,
                         const struct suspect *suspect, const uint32_t *gap_ends)
{
    const struct trace *trace = study->trace;
    const struct call *before = last_use_before(trace, suspect->worst);
    struct call line = *suspect->worst;
    line.place = site_place(trace, &line);
    if (!trace->python || suspect->time_ns / suspect->count >= BRIEF_PAUSE_NS ||
        site_place(trace, before) != line.place ||
        !findings_cover(findings, study, "launch_bound", &line))
        return false;
    struct blame blame = blame_gaps(study, gap_ends, line.place);
    enum cause cause = leading_cause(blame.causes_ns, BOUND_PERCENT, suspect->time_ns);
    blame_release(&blame);
    return !cause || cause == CAUSE_HOST_COMPUTE;
}

enum setting {
    IN_LOOP,
    OUTSIDE_STEPS,
    SETTING_COUNT
};

/* SETTING_COUNT for a gap that is left out. What made a step slow is slow_step's to tell. That, and
 * what prepares a loop or follows it, would only blur a mean. */
static enum setting setting_of(const struct study *study, const struct call *call, int64_t idle_ns)
{
    const struct steps *steps = &study->steps;
    if (idle_ns <= 0 || !(call->marks & SELECTED) || call->start_ns >= study->phases.teardown_ns)
        return SETTING_COUNT;
    int64_t middle_ns = call->start_ns - idle_ns / 2;
    const struct step *step = study->selection->range ? NULL : step_at(steps, middle_ns);
    if (step && step->is_slow &&
        (step->saves || reaches(idle_ns, ONE_PLACE_PERCENT, step->excess_ns)))
        return SETTING_COUNT;
    if (!study->pace.leads || study->selection->first_step)
        return IN_LOOP;
    if (middle_ns < steps->list[steps->warmup].start_ns)
        return SETTING_COUNT;
    return step && !is_interlude(step) ? IN_LOOP : OUTSIDE_STEPS;
}

static void find_gaps(struct findings *findings, const struct study *study, int64_t shortest_ns)
{
    const struct trace *trace = study->trace;
    struct suspect *suspects[SETTING_COUNT];
    uint32_t *gap_ends[SETTING_COUNT];
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        suspects[setting] = suspects_new(study);
        gap_ends[setting] = allocate_array(trace->call_count, sizeof(uint32_t));
    }
    const struct call *first = NULL; /* after the last landmark */
    int64_t idle_ns = 0;
    EACH_GAP(study, gap) {
        const struct call *call = gap.call;
        idle_ns += idle_own_code_ns(study, &gap);
        first = first ? first : call;
        if (!is_landmark(trace, call))
            continue;
        enum setting setting = setting_of(study, call, idle_ns);
        if (setting < SETTING_COUNT && idle_ns >= shortest_ns) {
            suspect_add(&suspects[setting][site_place(trace, call)], call, idle_ns);
            for (; first <= call; first++)
                gap_ends[setting][first - trace->calls] = site_place(trace, call) + 1;
        }
        first = NULL;
        idle_ns = 0;
    }
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        size_t count = suspects_rank(study, suspects[setting]);
        for (size_t i = 0; i < count && i < FINDINGS_PER_KIND; i++) {
            const struct suspect *suspect = &suspects[setting][i];
            if (is_notable(suspect->time_ns, NOTABLE_HOST_PERCENT, working_ns(&study->wall)) &&
                !findings_cover(findings, study, "creeping_step", suspect->worst) &&
                !is_launching(findings, study, suspect, gap_ends[setting]))
                report(findings, study, suspect, gap_ends[setting], setting == OUTSIDE_STEPS);
        }
        free(gap_ends[setting]);
        free(suspects[setting]);
    }
}

/* Where a site is a whole function, the brief gaps between its lines would be counted with a long
 * pause, and blur its mean. */
void find_host_gap(struct findings *findings, const struct study *study)
{
    if (!study->gpu_timed)
        return;
    size_t added = findings->added;
    if (study->trace->by_torch && study->trace->has_sites)
        find_gaps(findings, study, BRIEF_PAUSE_NS);
    if (findings->added == added)
        find_gaps(findings, study, 0);
}
