#include "analysis/findings/verdict.h"

#include "analysis/findings/rules.h"
#include "analysis/study/blame.h"
#include "analysis/study/tally.h"

#include <ctype.h>
#include <inttypes.h>

int64_t cuda_startup_ns(const struct wall *wall)
{
    return or_zero(wall->whole.parts_ns[PART_STARTUP] - wall->before_cuda_ns - wall->after_gpu_ns);
}

bool is_startup_bound(const struct model *model, const struct findings *findings)
{
    const struct wall *wall = &model->wall;
    if (wall->hang ||
        (model->pace.leads && model->pace.typical &&
         !reaches(all_recurring_ns(findings), SPOILED_PERCENT, wall->steady.wall_ns) &&
         judged_ns(wall) / most((int64_t)model->workers, 1) >= LONG_LOOP_NS))
        return false;
    struct readings sum = {0};
    for (const struct timer *timer = map_first(&model->timers); timer; timer = map_next(timer))
        if (!timer->in_library)
            readings_add(&sum, &timer->all);
    if (sum.count)
        return reaches(sum.startup_ns, BOUND_PERCENT, sum.startup_ns + sum.own_ns);
    return reaches(cuda_startup_ns(wall), BOUND_PERCENT, using_cuda_ns(wall));
}

#define SHARE(part_ns) (units_share(least(part_ns, whole_ns), whole_ns).text)

/* One that is most of the program's own code by itself. */
static enum cause chief_cause(const struct wall *wall)
{
    enum cause cause = leading_cause(wall->causes_ns, 0, 0);
    return reaches(wall->causes_ns[cause], BOUND_PERCENT, wall->own_code_idle_ns) ? cause
                                                                                  : CAUSE_UNKNOWN;
}

bool is_straggler_bound(const struct job *job)
{
    const struct straggler *straggler = &job->straggler;
    return straggler->steps && !straggler->is_one_off &&
           reaches(straggler->excess_ns, WAIT_BOUND_PERCENT, straggler->steps_ns);
}

bool is_communication_bound(const struct wall *wall)
{
    const int64_t *gpu_ns = wall->judged.gpu_ns;
    int64_t whole_ns = judged_ns(wall), exposed_ns = exposed_ns_of(gpu_ns);
    return exposed_ns > whole_ns - not_idle_ns(gpu_ns) &&
           (reaches(exposed_ns, COPY_BOUND_PERCENT, whole_ns) ||
            (reaches(exposed_ns, WAIT_BOUND_PERCENT, whole_ns) &&
             !reaches(gpu_ns[GPU_WORK], GPU_BOUND_PERCENT, whole_ns)));
}

/* What holds up a job or several devices, which no one GPU's busy time shows; or NULL. */
static const char *judge_job(const struct wall *wall, const struct job *job, char **text)
{
    const int64_t *gpu_ns = wall->judged.gpu_ns;
    int64_t whole_ns = judged_ns(wall), exposed_ns = exposed_ns_of(gpu_ns);
    const char *kind = "straggler-bound";
    if (is_straggler_bound(job)) {
        append_text(
            text,
            "%s: the other ranks spend %s of their time waiting for the last, and a GPU works",
            kind,
            units_share(job->straggler.excess_ns,
                        most(job->straggler.steps_ns, job->straggler.excess_ns))
                .text);
    } else if (is_communication_bound(wall) && wall->devices > 1 &&
               reaches(gpu_ns[GPU_PEER_WAIT], WHOLE_CAUSE_PERCENT, exposed_ns)) {
        append_text(text, "%s: a mean one of the %s GPUs waits for the others for %s, and works",
                    kind = "unbalanced", COUNT(wall->devices), SHARE(gpu_ns[GPU_PEER_WAIT]));
    } else if (is_communication_bound(wall)) {
        append_text(text, "%s: a GPU %s for %s, and works", kind = "communication-bound",
                    reaches(gpu_ns[GPU_MOVING], WHOLE_CAUSE_PERCENT, exposed_ns)
                        ? "only moves data between ranks"
                        : "only moves data or waits for other ranks",
                    SHARE(exposed_ns));
    } else if (wall->devices > 1 &&
               reaches(wall->judged.gpu_busy_ns, GPU_BOUND_PERCENT, whole_ns) &&
               !reaches(not_idle_ns(gpu_ns), GPU_BOUND_PERCENT, whole_ns)) {
        append_text(
            text,
            "%s: the %s GPUs seldom work at once. One or another is busy for %s, but a mean one",
            kind = "unbalanced", COUNT(wall->devices), SHARE(wall->judged.gpu_busy_ns));
    } else {
        return NULL;
    }
    append_text(text, " for %s", SHARE(gpu_ns[GPU_WORK]));
    return kind;
}

/* Appends why. */
static const char *judge_steady(const struct wall *wall, struct gains gains, char **text)
{
    const struct split *split = &wall->judged;
    const int64_t *parts_ns = split->parts_ns;
    int64_t whole_ns = judged_ns(wall), gaps_ns = split->gpu_ns[GPU_GRAPH_GAPS];
    int64_t busy_ns = split->gpu_ns[GPU_WORK] + gaps_ns,
            idle_ns = whole_ns - not_idle_ns(split->gpu_ns);
    int64_t copying_ns = most(parts_ns[PART_TRANSFERS], split->gpu_transfers_ns);
    int64_t own_ns = wall->own_code_ns + parts_ns[PART_ALLOCATION];
    int64_t launching_ns =
        parts_ns[PART_LAUNCH] + parts_ns[PART_PROFILER] + parts_ns[PART_HOST] - wall->own_code_ns;
    bool waits = reaches(parts_ns[PART_WAITING], BOUND_PERCENT, whole_ns);
    /* A GPU that a loader or a lock starves is not the limit, though it is busy for most of a step.
     */
    enum cause cause = chief_cause(wall);
    bool is_starved = cause && cause != CAUSE_HOST_COMPUTE && cause != CAUSE_GPU_WAIT &&
                      reaches(wall->causes_ns[cause], WAIT_BOUND_PERCENT, whole_ns);
    bool gpu_is_busy =
        !is_starved && reaches(busy_ns, waits ? COPY_BOUND_PERCENT : GPU_BOUND_PERCENT, whole_ns);
    bool takes_turns = reaches(gains.overlap_ns, WAIT_BOUND_PERCENT, whole_ns) &&
                       gains.overlap_ns >= gains.launching_ns;

    /* Copies that are worth less than their waits move next to no data. */
    if (reaches(copying_ns, COPY_BOUND_PERCENT, whole_ns) && copying_ns > own_ns &&
        copying_ns > gains.overlap_ns &&
        copying_ns > split->gpu_busy_ns - split->gpu_transfers_ns) {
        append_text(text, "copy-bound: moving data to and from the GPU took %s", SHARE(copying_ns));
        return "copy-bound";
    }
    if (takes_turns && !reaches(own_ns, GPU_BOUND_PERCENT, whole_ns)) {
        append_text(text, "wait-bound: the host and the GPU take turns, which wastes %s",
                    SHARE(gains.overlap_ns));
        return "wait-bound";
    }
    if (gpu_is_busy) {
        append_text(text, "GPU-bound: the GPU was busy for %s", SHARE(busy_ns - gaps_ns));
        if (reaches(gaps_ns, NOTABLE_PERCENT, whole_ns))
            append_text(text, ", and between the nodes of graphs for %s", SHARE(gaps_ns));
        return "gpu-bound";
    }
    if (!is_starved && parts_ns[PART_WAITING] > most(own_ns, launching_ns)) {
        append_text(text, "wait-bound: the host waited for the GPU for %s",
                    SHARE(parts_ns[PART_WAITING]));
        return "wait-bound";
    }
    /* Where the GPU was timed, only what kept it idle counts. */
    int64_t own_idle_ns = wall->own_code_idle_ns + parts_ns[PART_ALLOCATION];
    bool launches =
        wall->gpu_unknown ? launching_ns > own_ns : whole_ns - split->gpu_busy_ns > 2 * own_idle_ns;
    if (launches)
        append_text(text,
                    "launch-bound: the GPU finishes work sooner than the host can launch more");
    else
        append_text(text, "host-bound: the GPU waits for %s",
                    parts_ns[PART_ALLOCATION] > wall->own_code_ns
                        ? "memory to be allocated and freed"
                        : cause_words[chief_cause(wall)].awaited);
    if (wall->gpu_unknown)
        append_text(text, ", and that took %s", SHARE(launches ? launching_ns : own_ns));
    else
        append_text(text, ", and sat idle for %s", SHARE(or_zero(idle_ns)));
    return launches ? "launch-bound" : "host-bound";
}

/* For a GPU that is busy with graphs, what they hold is the next question. */
static void say_chief_node(const struct model *model, char **text)
{
    const struct graph_total *graph = map_first(&model->graphs);
    const struct share *chief = graph ? map_first(&graph->holds) : NULL;
    if (!chief || !reaches(graph->span_ns.sum, BOUND_PERCENT, model->wall.steady.gpu_busy_ns) ||
        !reaches(chief->time_ns, ONE_PLACE_PERCENT, graph->span_ns.sum))
        return;
    char *name = short_name(chief->name);
    append_text(text, " `%s` takes %s of the time of `%s`.", name,
                units_share(least(chief->time_ns, graph->span_ns.sum), graph->span_ns.sum).text,
                graph->name);
    free(name);
}

/* The processes of a job run side by side, so the sum of their times is none that anyone waits. */
static int64_t mean_ns(const struct model *model, int64_t sum_ns)
{
    return sum_ns / most((int64_t)model->workers, 1);
}

static const char *each_of(const struct model *model)
{
    return model->workers > 1 ? " in each process" : "";
}

/* The latest that has not ended; or NULL. */
static const struct finding *lasting_slowdown(const struct findings *findings)
{
    const struct finding *latest = NULL;
    for (const struct finding *each = map_first(&findings->list); each; each = map_next(each))
        if (each->brief_length && (!latest || each->start_ns > latest->start_ns))
            latest = each;
    return latest;
}

static void say_what_was_judged(const struct model *model, const char *kind,
                                const struct findings *findings, char **text)
{
    struct growth growth = findings->growth;
    const struct pace *pace = &model->pace;
    const struct split *judged = &model->wall.judged;
    if (!pace->leads)
        append_text(text, " of the %s after warm-up%s.",
                    TIME(mean_ns(model, working_ns(&model->wall))), each_of(model));
    else if (reaches(judged->parts_ns[PART_STARTUP], SPOILED_PERCENT, judged->wall_ns))
        append_text(text, " of the time that a step of %s does not spend on start-up.",
                    TIME(pace->median_ns));
    else if (pace->count == 1)
        append_text(text, " of step %" PRId64 ", which took %s.", pace->first_index,
                    TIME(pace->median_ns));
    else if (growth.last_ns)
        append_text(text, " of the steps, which grow from %s to %s.", TIME(growth.first_ns),
                    TIME(growth.last_ns));
    else if (lasting_slowdown(findings))
        append_text(text, " of the steps.");
    else
        append_text(text, " of a typical step of %s.", TIME(pace->median_ns));
    if (strcmp(kind, "gpu-bound") == 0 &&
        reaches(model->wall.closed_ns, BOUND_PERCENT, model->wall.steady.gpu_busy_ns))
        append_text(text, " But its graphs hold collectives, which may be waiting for a rank: "
                          "--timing cupti shows that.");
    else if (strcmp(kind, "gpu-bound") == 0)
        say_chief_node(model, text);
    else if (reaches(graphs_traced_ns(&model->graphs), WAIT_BOUND_PERCENT,
                     working_ns(&model->wall)))
        append_text(text, " But tracing nodes slows each launch of a graph, so confirm that with "
                          "--timing events.");
    if (findings->awaits_workers &&
        (strcmp(kind, "host-bound") != 0 || chief_cause(&model->wall) != CAUSE_DATA_LOADER))
        append_text(text,
                    " The loop also keeps waiting for the DataLoader's workers, which may set "
                    "its pace.");
    if (pace->leads && pace->typical && reaches(pace->lost_ns, SPOILED_PERCENT, pace->loop_ns))
        append_text(text, " But %s slow %s %s, %s of the loop.",
                    pace->slow == 1 ? "one" : COUNT(pace->slow),
                    plural(pace->slow, "step loses", "steps lose"), TIME(pace->lost_ns),
                    units_share(pace->lost_ns, pace->loop_ns).text);
}

static void say_busiest_device(const struct job *job, char **text)
{
    const struct device_total *busiest = map_first(&job->traffic.devices);
    int64_t sum_ns = 0, count = (int64_t)map_count(&job->traffic.devices);
    for (const struct device_total *each = busiest; each; each = map_next(each)) {
        add_capped(&sum_ns, each->compute_ns);
        busiest = each->compute_ns > busiest->compute_ns ? each : busiest;
    }
    if (!busiest || !busiest->compute_ns || count < 2)
        return;
    int64_t others_ns = (sum_ns - busiest->compute_ns) / (count - 1);
    if (!reaches(others_ns, WHOLE_CAUSE_PERCENT, busiest->compute_ns))
        append_text(text, " The busiest, %s, computes for %s, and a mean other for %s.",
                    busiest->label, TIME(busiest->compute_ns), TIME(others_ns));
}

static struct verdict judge(const struct model *model, const struct findings *findings,
                            const struct job *job)
{
    const struct wall *wall = &model->wall;
    int64_t startup_ns = wall->whole.parts_ns[PART_STARTUP], whole_ns = wall->whole.wall_ns;
    struct verdict verdict = {.message = copy_text("")};
    char **text = &verdict.message;
    bool starts = is_startup_bound(model, findings), works = judged_ns(wall) > 0;
    if (!whole_ns || (!starts && !works)) {
        append_text(text, "None: there is no GPU work to judge.");
        return verdict;
    }
    enum cause cause = leading_cause(findings->recurring_ns, 0, 0);
    int64_t recurring_ns = findings->recurring_ns[cause];
    const char *chore = cause_words[cause].chore;
    bool recurs = starts && reaches(recurring_ns, SPOILED_PERCENT, wall->steady.wall_ns);
    if (recurs)
        append_text(text, "Start-up-bound, again and again: %c%s keeps recurring, for %s in all.",
                    tolower(*chore), chore + 1, TIME(recurring_ns));
    else if (starts && cause)
        append_text(text, "Start-up-bound: %s of the run, %s%s, is start-up.", SHARE(startup_ns),
                    TIME(mean_ns(model, startup_ns)), each_of(model));
    else if (starts)
        append_text(text, "Start-up-bound: %s of the run, %s%s, is paid only once.",
                    SHARE(startup_ns), TIME(mean_ns(model, startup_ns)), each_of(model));
    /* What a tuner leaves of each step is too little to show how the steps would run. */
    bool has_rest = works && (cause != CAUSE_AUTOTUNE ||
                              reaches(judged_ns(wall), SPOILED_PERCENT, recurring_ns));
    if (works) {
        char *rest = copy_text("");
        verdict.steady_kind = judge_job(wall, job, &rest);
        if (!verdict.steady_kind)
            verdict.steady_kind = judge_steady(wall, findings->gains, &rest);
        say_what_was_judged(model, verdict.steady_kind, findings, &rest);
        if (strcmp(verdict.steady_kind, "unbalanced") == 0)
            say_busiest_device(job, &rest);
        const char *opening =
            lasting_slowdown(findings) ? "Before and since, taken together, it is " : "";
        if (has_rest || !starts)
            append_text(text, "%s%s", starts ? " The rest is " : opening, rest);
        free(rest);
    }
    if (cause && !recurs)
        append_text(text, " %s keeps recurring, for %s in all.", chore, TIME(recurring_ns));
    int64_t other_ns = startup_ns - most(findings->recompiling_ns, all_recurring_ns(findings));
    /* A rank that never came back seems to spend its last wait on ending. */
    if (!starts && !job->hang.is_stuck && reaches(other_ns, SPOILED_PERCENT, whole_ns))
        append_text(text, " Another %s%s is one-time start-up.", TIME(mean_ns(model, other_ns)),
                    each_of(model));
    if (wall->gpu_unknown)
        append_text(text, " GPU work was not timed, so this goes by the host alone.");
    **text = (char)toupper(**text);
    verdict.kind = starts ? "start-up-bound" : verdict.steady_kind;
    return verdict;
}

/* All other figures are of both paces, so they describe no step that the job takes now. */
static void lead_with(const struct finding *slowdown, char **text)
{
    char *rest = *text;
    int64_t tenths = slowdown_parting_ns(slowdown) / (SECOND / 10);
    int64_t rank = finding_noted(slowdown, "rank");
    *text = format_text("%.*s", (int)slowdown->brief_length, slowdown->message);
    if (rank != UNMEASURED)
        append_text(text, " The cause is on rank %" PRId64 ".", rank);
    append_text(text, " %s For the slower steps alone, report with --from=%" PRId64 ".%ds.", rest,
                tenths / 10, (int)(tenths % 10));
    free(rest);
}

struct verdict verdict_reach(const struct model *model, const struct findings *findings,
                             const struct job *job)
{
    struct verdict verdict = judge(model, findings, job);
    const char *hang = job->hang.is_stuck ? job->hang.message : model->wall.hang;
    if (job->straggler.message)
        append_text(&verdict.message, " %s", job->straggler.brief);
    const struct finding *slowdown = lasting_slowdown(findings);
    if (slowdown)
        lead_with(slowdown, &verdict.message);
    if (hang) {
        char *before = verdict.message;
        verdict.message = working_ns(&model->wall) >= NOTABLE_NS
                              ? format_text("%s Until then: %s", hang, before)
                              : copy_text(hang);
        free(before);
    }
    return verdict;
}
