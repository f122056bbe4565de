/* Loops that launch work more slowly than the GPU does it. */
#include "analysis/findings/rules.h"

#include "analysis/study/gaps.h"

#define SITES_NAMED 3

/* Places that are active at the same time. */
struct loop {
    struct suspect starved;
    const struct suspect *places;
    size_t place_count;
};

static bool is_launched(const struct trace *trace, const struct call *call)
{
    return is_work(call) && !is_transfer(trace, call) && !is_one_time(call);
}

/* A launch starves the GPU if that was waiting for it, and is done sooner than the host was. */
static void find_starving(const struct study *study, struct suspect *suspects,
                          struct charges *place_charges)
{
    const struct trace *trace = study->trace;
    int64_t preparing_ns = 0;
    EACH_GAP(study, gap) {
        const struct call *call = gap.call;
        bool dispatch = is_dispatch(trace, &gap, gap.host_ns);
        preparing_ns = dispatch ? preparing_ns + gap.to_ns - gap.from_ns : 0;
        if (call->kind == KIND_EVENT)
            continue;
        int64_t cost_ns = preparing_ns + unblocked_ns(call);
        preparing_ns = 0;
        if (!is_launched(trace, call) || !is_routine(study, call) ||
            call->start_ns < study->phases.steady_from_ns)
            continue;
        bool starves =
            is_on_gpu(call)
                ? call->gpu_start_ns - return_ns(call) < PROMPT_START_NS && call->exec_ns < cost_ns
                : !study->gpu_timed && !reaches(study->wall.steady.parts_ns[PART_WAITING],
                                                NOTABLE_PERCENT, working_ns(&study->wall));
        if (!starves)
            continue;
        suspect_add(&suspects[call->place], call, cost_ns);
        charges_add(&place_charges[call->place], study, call, cost_ns);
    }
}

static int by_first_call(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static int by_loop_time(const void *left, const void *right)
{
    const struct loop *a = left, *b = right;
    int order = descending(a->starved.time_ns, b->starved.time_ns);
    return order ? order : by_first_call(&a->starved, &b->starved);
}

static size_t group_in_loops(struct suspect *suspects, size_t count, struct loop *loops)
{
    sort_array(suspects, count, sizeof *suspects, by_first_call);
    size_t loop_count = 0;
    for (const struct suspect *place = suspects; place < suspects + count; place++) {
        if (!loop_count || place->first > loops[loop_count - 1].starved.last)
            loops[loop_count++] =
                (struct loop){{.first = place->first, .last = place->last}, place, 0};
        struct loop *loop = &loops[loop_count - 1];
        loop->place_count++;
        loop->starved.count += place->count;
        loop->starved.time_ns += place->time_ns;
        if (place->last > loop->starved.last)
            loop->starved.last = place->last;
        if (!loop->starved.worst || place->time_ns > loop->starved.worst_ns) {
            loop->starved.worst = place->worst;
            loop->starved.worst_ns = place->time_ns;
        }
    }
    sort_array(loops, loop_count, sizeof *loops, by_loop_time);
    return loop_count;
}

static bool is_edited(const struct change *change, const struct call *call)
{
    return change->places[call->place] && is_launched(change->trace, call) && call >= change->call;
}

static enum edit graph(const struct change *change, const struct call *call)
{
    return is_edited(change, call) ? GRAPH : KEEP;
}

static enum edit batch(const struct change *change, const struct call *call)
{
    return is_edited(change, call) ? BATCH : KEEP;
}

/* All of the loop's launches, whether or not each one starved the GPU. */
struct survey {
    int64_t launches, exec_ns, waits, kernels, span_ns;
};

static struct survey survey_loop(const struct change *change, const struct loop *loop)
{
    struct survey survey = {0};
    bool *seen = allocate_array(change->trace->labels.count, sizeof *seen);
    for (const struct call *call = loop->starved.first; call <= loop->starved.last; call++) {
        survey.waits +=
            (is_synchronize(call) && !(call->marks & ENDS_COPY)) || (call->marks & SYNCHRONOUS);
        if (!is_edited(change, call) || !(call->marks & SELECTED))
            continue;
        survey.launches++;
        survey.exec_ns += or_zero(call->exec_ns);
        survey.kernels += !seen[call->label];
        seen[call->label] = true;
    }
    survey.span_ns = return_ns(loop->starved.last) - loop->starved.first->start_ns;
    free(seen);
    return survey;
}

static void say_sites(struct finding *finding, const struct trace *trace, const struct loop *loop)
{
    char *names = suspects_text(trace, loop->places, loop->place_count, SITES_NAMED);
    SAY(finding, " Most of that is %s %s.",
        place_at(trace, loop->starved.worst->place)->source.line ? "at" : "for", names);
    free(names);
}

/* A module says more than a line, which under a trainer is the same for everything. */
static void say_module(struct finding *finding, const struct study *study, const struct loop *loop,
                       const struct charges *place_charges)
{
    struct charges charges = {0};
    for (size_t i = 0; i < loop->place_count; i++)
        charges_merge(&charges, &place_charges[loop->places[i].first->place]);
    finding->attribution = attribute(&charges, study, MAIN_MODULE_PERCENT);
    const struct attribution *attribution = &finding->attribution;
    char *text = attribution_text(&(struct attribution){.module = attribution->module,
                                                        .class_name = attribution->class_name});
    if (attribution->module)
        SAY(finding, " Of the launches' cost, %s is in %s.",
            units_share(attribution->module_ns, charges.total_ns).text, text);
    else if (attribution->phase)
        SAY(finding, " Most of the launches' cost is in the %s phase.", attribution->phase);
    free(text);
    charges_release(&charges);
}

static void describe(struct finding *finding, const struct study *study, const struct loop *loop,
                     const struct survey *survey)
{
    const struct suspect *starved = &loop->starved;
    finding->time_ns = starved->time_ns;
    finding->count = survey->launches;
    SAY(finding, "%s launches", COUNT(survey->launches));
    if (survey->kernels == 1) {
        char *name = short_name(label_title(label_at(study->trace, starved->worst->label)));
        SAY(finding, " of `%s`", name);
        free(name);
    }
    if (loop->place_count == 1)
        finding_say_where(finding);
    else
        SAY(finding, " in one loop");
    SAY(finding, " cost the host %s each", TIME(starved->time_ns / starved->count));
    finding_note(finding, "host_ns", starved->time_ns / starved->count);
    if (study->gpu_timed) {
        int64_t from_ns = starved->first->start_ns;
        int64_t idle_ns =
            survey->span_ns - spans_within(&study->gpu_busy, from_ns, from_ns + survey->span_ns);
        SAY(finding, " and ran for %s on average, so the GPU was idle %s of that time",
            TIME(survey->exec_ns / survey->launches), units_share(idle_ns, survey->span_ns).text);
        finding_note(finding, "exec_ns", survey->exec_ns / survey->launches);
        finding_note(finding, "gpu_idle_ns", idle_ns);
    }
    SAY(finding, ".");
    if (loop->place_count > 1)
        say_sites(finding, study->trace, loop);
}

static void report(struct findings *findings, const struct study *study, const struct loop *loop,
                   const struct charges *place_charges)
{
    bool *places = allocate_array(study->trace->places.count, sizeof *places);
    for (size_t i = 0; i < loop->place_count; i++)
        places[loop->places[i].first->place] = true;
    struct change change = {graph, study->trace, places, .call = loop->starved.first};
    struct survey survey = survey_loop(&change, loop);
    if (survey.launches > 0 && survey.launches >= survey.waits * LAUNCHES_BETWEEN_WAITS) {
        struct finding *finding = finding_at(findings, study, loop->starved.worst);
        describe(finding, study, loop, &survey);
        say_module(finding, study, loop, place_charges);
        struct saving saving = what_if_saving(study, &change);
        finding_note(finding, "graph_saving_ns", saving.wall_ns);
        bool batchable = survey.kernels <= BATCHABLE_KERNELS &&
                         survey.exec_ns / survey.launches < KERNEL_FLOOR_NS;
        ADVISE(finding, "%s", batchable ? findings->remedies->batch : findings->remedies->graph);
        if (!batchable && survey.waits >= LOOP_COUNT)
            ADVISE(finding, " The loop's %s waits for the GPU must stay outside the graph.",
                   COUNT(survey.waits));
        change.edit_for = batch;
        struct saving best = batchable ? what_if_saving(study, &change) : saving;
        finding_save_by(finding, study, best, batchable ? "That" : "One graph of all of it");
        findings->trace_gains.launching_ns += or_zero(best.judged_ns);
        if (batchable && saving.wall_ns > 0)
            ADVISE(finding, " If each turn needs the last one's result, a CUDA graph saves %s.",
                   TIME(saving.wall_ns));
    }
    free(places);
}

void find_launch_bound(struct findings *findings, const struct study *study)
{
    /* No graph holds a step that grows, and the growth is what to mend. */
    if (findings->launches_creep)
        return;
    struct suspect *suspects = suspects_new(study);
    struct charges *place_charges =
        allocate_array(study->trace->places.count, sizeof *place_charges);
    find_starving(study, suspects, place_charges);
    size_t count = suspects_rank(study, suspects);
    struct loop *loops = allocate_array(count, sizeof *loops);
    count = group_in_loops(suspects, count, loops);
    for (size_t i = 0; i < count && i < FINDINGS_PER_KIND; i++)
        if (loops[i].starved.count >= MANY_LAUNCHES &&
            is_notable(loops[i].starved.time_ns, NOTABLE_LAUNCH_PERCENT, working_ns(&study->wall)))
            report(findings, study, &loops[i], place_charges);
    for (uint32_t i = 0; i < study->trace->places.count; i++)
        charges_release(&place_charges[i]);
    free(place_charges);
    free(loops);
    free(suspects);
}
