/* Loops that launch work more slowly than the GPU does it. */
#include "analysis/findings/launch_loop.h"

#include "analysis/study/gaps.h"

#define SITES_NAMED 3

/* Places that are active at the same time. */
struct loop {
    struct suspect starved; /* its call_ns is the part of time_ns that is in typical steps */
    const struct suspect *places;
    size_t place_count;
};

/* A call's host time, with the dispatch and the event calls before it, which `preparing_ns` keeps.
 */
static int64_t cost_of(const struct trace *trace, const struct gap *gap, int64_t *preparing_ns)
{
    bool dispatch = is_dispatch(trace, gap, gap->host_ns);
    int64_t before_ns = dispatch ? *preparing_ns + gap->to_ns - gap->from_ns : 0;
    *preparing_ns = gap->call->kind == KIND_EVENT ? before_ns : 0;
    return before_ns + unblocked_ns(gap->call);
}

/* A launch starves the GPU if that was waiting for it, and is done sooner than the host was. */
static void find_starving(const struct study *study, struct suspect *suspects,
                          struct charges *place_charges)
{
    const struct trace *trace = study->trace;
    int64_t preparing_ns = 0;
    EACH_GAP(study, gap) {
        const struct call *call = gap.call;
        int64_t cost_ns = cost_of(trace, &gap, &preparing_ns);
        if (!is_launched(trace, call) || !is_routine(study, call) ||
            call->start_ns < study->phases.steady_from_ns)
            continue;
        bool starves =
            is_on_gpu(call)
                ? call->gpu_start_ns - return_ns(call) < PROMPT_START_NS && call->exec_ns < cost_ns
                : !study->gpu_timed && !reaches(study->wall.steady.parts_ns[PART_WAITING],
                                                NOTABLE_PERCENT, working_ns(&study->wall));
        if (!starves || is_slowed_by_tracing(trace, call))
            continue;
        suspect_add(&suspects[call->place], call, cost_ns);
        suspects[call->place].call_ns += is_in_typical_step(study, call) ? cost_ns : 0;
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

/* torch.profiler may have recorded only one turn of the loop, in which places follow each other. */
static size_t group_in_loops(struct suspect *suspects, size_t count, struct loop *loops,
                             bool is_one_turn)
{
    sort_array(suspects, count, sizeof *suspects, by_first_call);
    size_t loop_count = 0;
    for (const struct suspect *place = suspects; place < suspects + count; place++) {
        if (!loop_count || (!is_one_turn && place->first > loops[loop_count - 1].starved.last))
            loops[loop_count++] =
                (struct loop){{.first = place->first, .last = place->last}, place, 0};
        struct loop *loop = &loops[loop_count - 1];
        loop->place_count++;
        loop->starved.count += place->count;
        loop->starved.time_ns += place->time_ns;
        loop->starved.call_ns += place->call_ns;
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

static enum edit batch(const struct change *change, const struct call *call)
{
    /* XLA surrounds each call's launch with events and a callback. */
    if (call >= change->call && change->places[call->place] && change->trace->python &&
        (call->kind == KIND_EVENT || call->kind == KIND_OTHER))
        return REMOVE;
    return is_edited(change, call) ? BATCH : KEEP;
}

/* The launches at the loop's places, whether or not each one starved the GPU. */
struct survey {
    int64_t launches, waits, kernels;
    int64_t typical, host_ns, exec_ns; /* of those in its typical steps, if it has steps */
};

static struct survey survey_places(const struct change *change, const struct launch_loop *loop)
{
    struct survey survey = {0};
    bool *seen = allocate_array(change->trace->labels.count, sizeof *seen);
    int64_t preparing_ns = 0;
    EACH_GAP(loop->study, gap) {
        const struct call *call = gap.call;
        int64_t cost_ns = cost_of(change->trace, &gap, &preparing_ns);
        if (call < loop->first || call > loop->last)
            continue;
        survey.waits += breaks_graph(call);
        if (!is_edited(change, call) || !(call->marks & SELECTED))
            continue;
        survey.launches++;
        survey.kernels += !seen[call->label];
        seen[call->label] = true;
        if (!is_surveyed(loop, call))
            continue;
        survey.typical++;
        survey.host_ns += cost_ns;
        survey.exec_ns += has_trait(change->trace, call, COLLECTIVE) ? 0 : or_zero(call->exec_ns);
    }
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

/* Stalls and evaluations are not the launches' fault, so a loop of steps goes by the verdict's. */
static void say_idle(struct finding *finding, const struct launch_loop *loop)
{
    const struct study *study = loop->study;
    int64_t from_ns = loop->first->start_ns, to_ns = return_ns(loop->last);
    int64_t whole_ns = to_ns - from_ns;
    int64_t idle_ns = whole_ns - spans_within(&study->gpu_busy, from_ns, to_ns);
    bool is_all = loop->steps && reaches(loop->steps, ATTRIBUTED_PERCENT, study->pace.typical);
    if (is_all) {
        whole_ns = judged_ns(&study->wall);
        idle_ns = or_zero(whole_ns - study->wall.judged.gpu_busy_ns);
    } else if (loop->steps) {
        whole_ns = spans_within(&study->typical, from_ns, to_ns);
        idle_ns = gpu_idle_within(study, &study->typical, from_ns, to_ns);
    }
    SAY(finding, ", and the GPU was idle %s of %s", units_share(idle_ns, whole_ns).text,
        is_all && study->pace.count > 1 ? "a typical step" : "that time");
    finding_note(finding, "gpu_idle_ns", idle_ns);
}

static void describe(struct finding *finding, const struct launch_loop *launches,
                     const struct loop *loop, const struct survey *survey)
{
    const struct study *study = launches->study;
    finding->time_ns = loop->starved.time_ns;
    finding->count = survey->launches;
    SAY(finding, "%s launches", COUNT(survey->launches));
    if (survey->kernels == 1) {
        SAY(finding, " of ");
        finding_say_name(finding, label_title(label_at(study->trace, loop->starved.worst->label)));
    }
    if (loop->place_count == 1)
        finding_say_where(finding);
    else
        SAY(finding, " in one loop");
    SAY(finding, " cost the host %s each", TIME(survey->host_ns / survey->typical));
    finding_note(finding, "host_ns", survey->host_ns / survey->typical);
    if (study->gpu_timed) {
        SAY(finding, " %s ran for %s on average", survey->exec_ns < survey->host_ns ? "but" : "and",
            TIME(survey->exec_ns / survey->typical));
        finding_note(finding, "exec_ns", survey->exec_ns / survey->typical);
        say_idle(finding, launches);
    }
    SAY(finding, ".");
    if (loop->place_count > 1)
        say_sites(finding, study->trace, loop);
}

static void offer_graph(struct finding *finding, const struct launch_loop *loop)
{
    struct forecast forecast = advise_graph(finding, loop);
    struct saving best = graph_saving(loop, forecast.best);
    if (best.wall_ns == UNMEASURED) {
        finding_save(finding, loop->study, best);
        return;
    }
    if (!forecast.subject) {
        ADVISE(finding, " That can save at most %s.", TIME(best.wall_ns));
        finding_note_bounds(finding, 0, best.wall_ns);
        return;
    }
    struct saving likely = graph_saving(loop, forecast.likely);
    struct saving worst = graph_saving(loop, forecast.worst);
    worst = worst.wall_ns < likely.wall_ns ? worst : likely;
    best = best.wall_ns > likely.wall_ns ? best : likely;
    finding_save_by(finding, loop->study, likely, forecast.subject);
    finding_bound(finding, loop->study, worst, best);
}

static struct saving offer_batch(struct finding *finding, const struct launch_loop *loop,
                                 const struct change *change, struct saving graph)
{
    struct saving saving = what_if_saving(loop->study, change);
    const char *otherwise = advise_batch(finding, loop);
    finding_save(finding, loop->study, saving);
    if (saving.wall_ns == UNMEASURED)
        return saving;
    finding_note_bounds(finding, least(graph.wall_ns, saving.wall_ns), saving.wall_ns);
    if (otherwise && graph.wall_ns > 0)
        ADVISE(finding, " If each turn needs the last one's result, %s saves %s.", otherwise,
               TIME(least(graph.wall_ns, saving.wall_ns)));
    return saving;
}

static bool is_launches_fault(const struct launch_loop *launches, const struct loop *loop,
                              const struct survey *survey)
{
    const struct study *study = launches->study;
    bool keeps_up =
        study->gpu_timed && !reaches(survey->host_ns, KEEPING_UP_PERCENT, launches->exec_ns);
    /* A compiler's trials in the first steps are not what the loop goes on to do. */
    bool lasts = !launches->steps || !study->pace.typical ||
                 reaches(loop->starved.call_ns, NOTABLE_LAUNCH_PERCENT,
                         spans_within(&study->typical_calls, launches->first->start_ns,
                                      return_ns(launches->last)));
    return lasts && survey->launches >=
                        survey->waits * (keeps_up ? SMALL_GRAPH_LAUNCHES : LAUNCHES_BETWEEN_WAITS);
}

static void report(struct findings *findings, const struct study *study, const struct loop *loop,
                   const struct charges *place_charges)
{
    bool *places = allocate_array(study->trace->places.count, sizeof *places);
    for (size_t i = 0; i < loop->place_count; i++)
        places[loop->places[i].first->place] = true;
    struct launch_loop launches = {
        .study = study, .first = loop->starved.first, .last = loop->starved.last};
    launch_loop_survey(&launches);
    struct change change = {batch, study->trace, places, .call = loop->starved.first};
    struct survey survey = survey_places(&change, &launches);
    if (survey.typical > 0 && is_launches_fault(&launches, loop, &survey)) {
        struct finding *finding = finding_at(findings, study, loop->starved.worst);
        finding->is_of_step =
            loop->place_count > 1 && (launches.steps || study->steps.are_profilers);
        describe(finding, &launches, loop, &survey);
        say_module(finding, study, loop, place_charges);
        struct saving saving =
            graph_saving(&launches, (struct capture){.roles = ANY_ROLE, .gap_ns = NODE_GAP_NS});
        finding_note(finding, "graph_saving_ns", saving.wall_ns);
        if (survey.kernels <= BATCHABLE_KERNELS &&
            survey.exec_ns / survey.typical < KERNEL_FLOOR_NS && is_over_data(&launches))
            saving = offer_batch(finding, &launches, &change, saving);
        else
            offer_graph(finding, &launches);
        findings->trace_gains.launching_ns += or_zero(saving.judged_ns);
    }
    launch_loop_release(&launches);
    free(places);
}

/* A long stall must not hide what every other step suffers from. */
static bool matters(const struct study *study, const struct suspect *starved)
{
    return starved->count >= MANY_LAUNCHES &&
           (is_notable(starved->time_ns, NOTABLE_LAUNCH_PERCENT, working_ns(&study->wall)) ||
            (study->pace.leads &&
             is_notable(starved->call_ns, NOTABLE_LAUNCH_PERCENT, judged_ns(&study->wall))));
}

/* A model is run before it is captured, and that run needs no graph of its own. */
static bool warms_up_a_capture(const struct study *study, const struct suspect *starved)
{
    const struct call *end = study->trace->calls + study->trace->call_count;
    int64_t loop_ns = study->steps.count ? study->steps.list[0].start_ns : 0;
    for (const struct call *call = starved->last; call < end && call->start_ns < loop_ns; call++)
        if ((call->tags & TAG_CAPTURED) && call->label == starved->worst->label)
            return true;
    return false;
}

void find_launch_bound(struct findings *findings, const struct study *study)
{
    /* No graph holds a step that grows, and the growth is what to mend. */
    if (findings->told.launches_creep || findings->told.launches_block)
        return;
    struct suspect *suspects = suspects_new(study);
    struct charges *place_charges =
        allocate_array(study->trace->places.count, sizeof *place_charges);
    find_starving(study, suspects, place_charges);
    size_t count = suspects_rank(study, suspects);
    struct loop *loops = allocate_array(count, sizeof *loops);
    count = group_in_loops(suspects, count, loops,
                           study->steps.are_profilers && study->steps.count == 1);
    for (size_t i = 0; i < count && i < FINDINGS_PER_KIND; i++)
        if (matters(study, &loops[i].starved) && !warms_up_a_capture(study, &loops[i].starved))
            report(findings, study, &loops[i], place_charges);
    for (uint32_t i = 0; i < study->trace->places.count; i++)
        charges_release(&place_charges[i]);
    free(place_charges);
    free(loops);
    free(suspects);
}
