/* Makes and words one finding. */
#include "analysis/findings/rules.h"

#include "analysis/findings/launch_thresholds.h"
#include "analysis/study/awaited.h"

#define KERNELS_NAMED 2

struct finding *finding_add(struct findings *findings, const char *site, const char *function,
                            const char *range)
{
    size_t number = findings->added++;
    struct finding *finding = map_add(&findings->list, &number, sizeof number, sizeof *finding);
    *finding = (struct finding){
        .kind = findings->kind,
        .subject = copy_text(site),
        .site = copy_text(site),
        .function = copy_text(function),
        .range = copy_text(range),
        .message = copy_text(""),
        .remedy = copy_text(""),
        .saving_ns = UNMEASURED,
        .step_saving_ns = UNMEASURED,
        .start_ns = UNMEASURED,
        .length_ns = UNMEASURED,
        .count = 1,
        .processes = 1,
    };
    return finding;
}

static char *subject_of(const struct trace *trace, const struct call *call)
{
    const char *line = place_at(trace, call->place)->library_line;
    return format_text("%s%s%s", place_name(trace, call), line ? " " : "", line ? line : "");
}

struct finding *finding_at(struct findings *findings, const struct study *study,
                           const struct call *call)
{
    const struct trace *trace = study->trace;
    struct finding *finding =
        finding_add(findings, site_of(trace, call->place), function_of(trace, call->place),
                    range_name(trace, call->range));
    free(finding->subject);
    finding->subject = subject_of(trace, call);
    if (!findings->first_of_trace)
        findings->first_of_trace = finding;
    finding->path = study->path;
    finding->start_ns = call->start_ns;
    return finding;
}

struct finding *finding_at_work(struct findings *findings, const struct study *study,
                                const struct call *call)
{
    struct finding *finding = finding_at(findings, study, call);
    if (is_on_gpu(call)) {
        finding->start_ns = call->gpu_start_ns;
        finding->length_ns = call->exec_ns;
    }
    return finding;
}

bool findings_cover(const struct findings *findings, const struct study *study, const char *kind,
                    const struct call *call)
{
    char *subject = subject_of(study->trace, call);
    const struct finding *each = findings->first_of_trace;
    while (each && (strcmp(each->kind, kind) != 0 || strcmp(each->subject, subject) != 0))
        each = map_next(each);
    free(subject);
    return each;
}

int64_t findings_saving_ns(const struct findings *findings, const char *kind)
{
    int64_t saving_ns = 0;
    for (const struct finding *each = findings->first_of_trace; each; each = map_next(each))
        saving_ns = most(saving_ns, strcmp(each->kind, kind) == 0 ? each->saving_ns : 0);
    return saving_ns;
}

void finding_note(struct finding *finding, const char *key, int64_t value)
{
    size_t free_slot = 0;
    while (free_slot < MAX_EVIDENCE && finding->evidence[free_slot].key)
        free_slot++;
    if (free_slot < MAX_EVIDENCE)
        finding->evidence[free_slot] = (struct evidence){key, value};
}

int64_t finding_noted(const struct finding *finding, const char *key)
{
    for (size_t i = 0; i < MAX_EVIDENCE && finding->evidence[i].key; i++)
        if (strcmp(finding->evidence[i].key, key) == 0)
            return finding->evidence[i].value;
    return UNMEASURED;
}

void finding_save(struct finding *finding, const struct study *study, struct saving saving)
{
    finding_save_by(finding, study, saving, "That");
}

void finding_save_by(struct finding *finding, const struct study *study, struct saving saving,
                     const char *subject)
{
    finding->saving_ns = saving.wall_ns;
    finding->step_saving_ns = saving.wall_ns ? saving.step_ns : least(saving.step_ns, 0);
    if (saving.wall_ns == UNMEASURED)
        ADVISE(finding, " Without GPU times, there is no telling what that would save.");
    if (saving.wall_ns <= 0)
        return;
    finding_note(finding, "profiler_ns", saving.profiler_ns);
    ADVISE(finding, " %s would save about %s", subject, TIME(saving.wall_ns));
    if (reaches(saving.profiler_ns, SPOILED_PERCENT, saving.wall_ns))
        ADVISE(finding, " (%s of it is the profiler's own cost)", TIME(saving.profiler_ns));
    if (saving.step_ns > 0 && study->pace.count > 1 &&
        reaches(saving.judged_ns, ONE_PLACE_PERCENT, saving.wall_ns))
        ADVISE(finding, ": %s a step, or %s", TIME(saving.step_ns),
               units_share(saving.step_ns, study->pace.median_ns).text);
    else if (saving.wall_ns <= study->wall.steady.wall_ns)
        ADVISE(finding, ", %s of the time after warm-up",
               units_share(saving.wall_ns, study->wall.steady.wall_ns).text);
    ADVISE(finding, ".");
}

void finding_note_bounds(struct finding *finding, int64_t least_ns, int64_t most_ns)
{
    finding_note(finding, "least_saving_ns", least_ns);
    finding_note(finding, "most_saving_ns", most_ns);
}

void finding_bound(struct finding *finding, const struct study *study, struct saving worst,
                   struct saving best)
{
    finding_note_bounds(finding, worst.wall_ns, best.wall_ns);
    bool in_steps = study->pace.count > 1 && best.step_ns > 0;
    int64_t whole_ns = in_steps ? study->pace.median_ns : study->wall.steady.wall_ns;
    int64_t shortest_ns = or_zero(whole_ns - (in_steps ? best.step_ns : best.wall_ns));
    int64_t longest_ns = or_zero(whole_ns - (in_steps ? worst.step_ns : worst.wall_ns));
    if (finding->saving_ns != UNMEASURED && !reaches(longest_ns, WIDE_RANGE_PERCENT, shortest_ns))
        return;
    if (in_steps)
        ADVISE(finding, " Expect a step of %s to %s.", TIME(shortest_ns), TIME(longest_ns));
    else
        ADVISE(finding, " Expect to save from %s to %s.", TIME(worst.wall_ns), TIME(best.wall_ns));
}

void finding_tally_waits(struct finding *finding, const struct study *study, uint32_t place,
                         bool (*is_counted)(const struct call *call))
{
    struct awaited awaited;
    awaited_start(&awaited, study->trace);
    awaited.earlier_only = true;
    EACH_CALL(study->trace, call)
        if ((call->marks & SELECTED) && (place == NONE || call->place == place) && is_counted(call))
            awaited_tally(&awaited, call, &finding->waited_for);
    awaited_release(&awaited);
    tally_sort(&finding->waited_for);
}

void finding_trace_back(struct finding *finding, const struct study *study, const struct call *like)
{
    const struct origins *origins = &study->origins;
    if (!origins->count)
        return;
    struct charges charges = {0};
    struct map lines = {0};
    int64_t total_ns = 0;
    EACH_CALL(study->trace, call) {
        bool is_like =
            call->kind == like->kind || ((like->marks & SYNCHRONOUS) && (call->marks & ENDS_COPY));
        if (call->place != like->place || !is_like || !(call->marks & SELECTED))
            continue;
        const char *line = call->context == NONE ? NULL : origins->list[call->context].library_line;
        if (line)
            tally_add(&lines, line, or_zero(call->api_ns));
        total_ns += or_zero(call->api_ns);
        charges_add(&charges, study, call, call->api_ns);
    }
    tally_sort(&lines);
    const struct share *line = map_first(&lines);
    if (line && reaches(line->time_ns, ATTRIBUTED_PERCENT, total_ns))
        finding->library_line = copy_text(line->name);
    finding->attribution = attribute(&charges, study, ATTRIBUTED_PERCENT);
    charges_release(&charges);
    map_clear(&lines, NULL);
}

void finding_say_origin(struct finding *finding)
{
    char *origin = attribution_text(&finding->attribution);
    if (finding->library_line)
        SAY(finding, " The call is made at %s%s%s.", finding->library_line, *origin ? ": " : "",
            origin);
    else if (finding->attribution.module || finding->attribution.phase)
        SAY(finding, " It comes from %s.", origin);
    free(origin);
}

void finding_say_where(struct finding *finding)
{
    if (*finding->site)
        SAY(finding, " %s %s", strcmp(finding->site, finding->function) == 0 ? "in" : "at",
            finding->site);
}

void finding_say_name(struct finding *finding, const char *name)
{
    char *brief = short_name(name);
    SAY(finding, "`%s`", brief);
    free(brief);
}

int64_t finding_say_held_launches(struct finding *finding, const struct suspect *all, size_t places)
{
    bool has_others = places > 1 && *finding->site;
    int64_t own_ns = (all->call_ns - all->time_ns) / all->count;
    SAY(finding, "%s %s%s", COUNT(all->count), plural(all->count, "launch", "launches"),
        has_others ? ", above all" : "");
    finding_say_where(finding);
    SAY(finding, "%s took %s each, but only %s was launch overhead.", has_others ? "," : "",
        TIME(all->call_ns / all->count), TIME(own_ns));
    finding_note(finding, "call_ns", all->call_ns);
    return own_ns;
}

void finding_say_mean(struct finding *finding)
{
    if (finding->count > 1)
        SAY(finding, " (the mean of %s)", COUNT(finding->count));
}

void finding_say_awaited(struct finding *finding)
{
    char *names = tally_text(&finding->waited_for, KERNELS_NAMED);
    SAY(finding, "%s", *names ? names : "earlier GPU work");
    free(names);
}

void finding_say_between(struct finding *finding, const struct trace *trace,
                         const struct call *before, const struct call *call)
{
    char *from = short_name(place_name(trace, before)), *to = short_name(place_name(trace, call));
    bool has_line = place_at(trace, call->place)->source.line;
    const char *quote = has_line ? "" : "`";
    if (has_line && site_place(trace, before) == site_place(trace, call))
        SAY(finding, "between one CUDA call at %s and its next", to);
    else
        SAY(finding, "between %s%s%s and %s%s%s", quote, from, quote, quote, to, quote);
    free(from);
    free(to);
}
