/* One-time costs that pass for the program's speed, and ones that are not paid only once. */
#include "analysis/findings/rules.h"

#include "analysis/findings/verdict.h"
#include "analysis/study/gaps.h"

static const char warm_up_first[] =
    "Run the code once before you time it, or drop the first reading. Whatever runs first pays.";

static void report_timer(struct findings *findings, const struct timer *timer)
{
    const struct readings *spoiled = &timer->spoiled, *clean = &timer->clean;
    struct finding *finding =
        finding_add(findings, timer->start_site, timer->function, timer->range);
    finding->time_ns = spoiled->startup_ns;
    finding->count = spoiled->count;
    finding->start_ns = timer->first_ns;
    finding->length_ns = spoiled->read_ns / spoiled->count;
    SAY(finding, "The %s %s%s read %s ", timer->uses_events ? "events" : "stopwatch",
        *timer->start_site ? "at " : "", timer->label, TIME(spoiled->read_ns));
    if (spoiled->count > 1)
        SAY(finding, "in %s readings, ", COUNT(spoiled->count));
    else
        SAY(finding, clean->count ? "the first time, " : "in all, ");
    SAY(finding,
        "but %s of that was one-time start-up: starting CUDA, loading code, first launches and the "
        "host code before them.",
        TIME(spoiled->startup_ns));
    int64_t steady_ns =
        clean->count ? clean->own_ns / clean->count : spoiled->own_ns / spoiled->count;
    if (!clean->count || !findings->growth.last_ns)
        SAY(finding, clean->count ? " In steady state it takes %s." : " Without that it takes %s.",
            TIME(steady_ns));
    ADVISE(finding, "%s", warm_up_first);
    finding_note(finding, "read_ns", spoiled->read_ns);
    finding_note(finding, "startup_ns", spoiled->startup_ns);
    finding_note(finding, "steady_ns", steady_ns);
}

static void report_run(struct findings *findings, const struct wall *wall)
{
    struct finding *finding = finding_add(findings, "", "", "");
    finding->time_ns = cuda_startup_ns(wall);
    SAY(finding,
        "One-time start-up took %s from the first CUDA call on: %s in starting CUDA, loading code "
        "and first launches, and the rest around them. All that followed took %s.",
        TIME(finding->time_ns), TIME(least(wall->setup_ns, finding->time_ns)),
        TIME(working_ns(wall)));
    ADVISE(finding, "%s", warm_up_first);
    finding_note(finding, "startup_ns", finding->time_ns);
    finding_note(finding, "steady_ns", working_ns(wall));
}

void find_warmup(struct findings *findings, const struct model *model)
{
    if (reaches(findings->recurring_ns, BOUND_PERCENT, cuda_startup_ns(&model->wall)))
        return;
    const struct timer *worst = NULL;
    for (const struct timer *timer = map_first(&model->timers); timer; timer = map_next(timer))
        if (!timer->in_library &&
            is_notable(timer->spoiled.startup_ns, SPOILED_PERCENT, timer->all.read_ns) &&
            !reaches(findings->recompiling_ns, BOUND_PERCENT, timer->spoiled.startup_ns) &&
            (!worst || timer->spoiled.startup_ns > worst->spoiled.startup_ns))
            worst = timer;
    if (worst)
        report_timer(findings, worst);
    else if (is_startup_bound(model, findings) && cuda_startup_ns(&model->wall) >= NOTABLE_NS)
        report_run(findings, &model->wall);
}

static enum edit warm(const struct change *change, const struct call *call)
{
    return call->place == change->call->place && call >= change->call && is_one_time(call) ? WARM
                                                                                           : KEEP;
}

static void report_recurring(struct findings *findings, const struct study *study,
                             const struct suspect *suspect)
{
    struct finding *finding = finding_at(findings, study, suspect->worst);
    finding->time_ns = suspect->time_ns;
    finding->count = suspect->others;
    findings->recurring_ns += suspect->time_ns;
    SAY(finding, "Warm-up keeps recurring");
    finding_say_where(finding);
    SAY(finding, ": it compiled or loaded new code %s after the program had warmed up, for %s.",
        units_times(suspect->others).text, TIME(suspect->time_ns));
    ADVISE(finding, "%s", findings->remedies->stop_recompiling);
    finding_save(finding, study,
                 what_if_saving(study, &(struct change){warm, .call = suspect->first}));
}

/* `others` counts the occasions: runs of one-time calls with a wait or another line in between. */
void find_recurring_warmup(struct findings *findings, const struct study *study)
{
    struct suspect *suspects = suspects_new(study);
    uint32_t warming = NONE;
    EACH_GAP(study, gap) {
        const struct call *call = gap.call;
        bool has_site = place_at(study->trace, call->place)->cell;
        if (call->kind == KIND_SYNC || (is_work(call) && call->place != warming))
            warming = NONE;
        if (!is_real_setup(call) || !(call->marks & SELECTED) ||
            !is_in_steady_state(study, call->start_ns))
            continue;
        struct suspect *suspect = &suspects[call->place];
        suspect_add(suspect, call,
                    unblocked_ns(call) + (gap_is_startup(study, &gap) ? gap.host_ns : 0));
        suspect->others += has_site ? call->place != warming : warming == NONE;
        warming = call->place;
    }
    size_t count = suspects_rank(study, suspects);
    for (size_t i = 0; i < count && i < FINDINGS_PER_KIND; i++) {
        const struct suspect *suspect = &suspects[i];
        if (suspect->others >= RECURRING_COUNT &&
            is_notable(suspect->time_ns, NOTABLE_PERCENT, study->wall.steady.wall_ns) &&
            reaches(suspect->last->start_ns - suspect->first->start_ns, RECURRING_SPREAD_PERCENT,
                    study->wall.steady.wall_ns))
            report_recurring(findings, study, suspect);
    }
    free(suspects);
}
