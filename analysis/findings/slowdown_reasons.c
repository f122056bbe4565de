/* Says what changed when the step got slower, and what to do about it. */
#include "analysis/findings/slowdown.h"

/* One kernel's or copy's runs in some steps. */
struct runs {
    int64_t count, timed;
    double timed_ns;
    const struct call *call;
};

/* By label. The caller frees them. */
static struct runs *runs_in(const struct trace *trace, struct step_run run)
{
    struct runs *all = allocate_array(trace->labels.count, sizeof *all);
    for (const struct step *step = run.first; step < run.first + run.count; step++) {
        for (const struct call *call = trace->calls + first_call_from(trace, step->start_ns);
             call < trace->calls + trace->call_count && call->start_ns < step->host_end_ns;
             call++) {
            struct runs *runs = &all[call->label];
            runs->count += is_work(call);
            if (!is_timed_work(call) || (call->marks & GUESSED_GPU))
                continue;
            runs->timed += call->weight;
            runs->timed_ns += (double)call->exec_ns * call->weight;
            runs->call = call;
        }
    }
    return all;
}

static int64_t time_a_step_ns(const struct runs *runs, struct step_run run)
{
    return runs->timed ? (int64_t)(runs->timed_ns / (double)runs->timed * (double)runs->count /
                                   (double)run.count)
                       : 0;
}

/* Untimed work is given the mean of the whole trace, which hides that it changed. This goes by the
 * work that was timed on each side. */
static void contrast_samples(struct contrast *contrast, const struct trace *trace,
                             const struct pace_change *change)
{
    struct runs *after = runs_in(trace, change->after), *before = runs_in(trace, change->before);
    struct contrast gpu = {EXPENSE_GPU, .launches = contrast->launches};
    for (uint32_t i = 0; i < trace->labels.count; i++) {
        if ((after[i].count && !after[i].timed) || (before[i].count && !before[i].timed))
            continue;
        struct usage_pair time_ns = {time_a_step_ns(&after[i], change->after),
                                     time_a_step_ns(&before[i], change->before)};
        gpu.rise_ns += time_ns.slower - time_ns.other;
        if (time_ns.slower - time_ns.other <= gpu.own_rise_ns)
            continue;
        gpu.own_rise_ns = time_ns.slower - time_ns.other;
        gpu.call = after[i].call;
        gpu.time_ns = time_ns;
        gpu.count = (struct usage_pair){after[i].count / (int64_t)change->after.count,
                                        before[i].count / (int64_t)change->before.count};
    }
    if (reaches(gpu.rise_ns, BOUND_PERCENT, change->after_ns - change->before_ns))
        *contrast = gpu;
    free(after);
    free(before);
}

struct contrast contrast_change(const struct study *study, const struct pace_change *change)
{
    struct contraster contraster = {0};
    struct contrast contrast = contrast_steps(&contraster, study, change->after, change->before);
    contraster_release(&contraster);
    if (study->gpu_estimated)
        contrast_samples(&contrast, study->trace, change);
    int64_t rise_ns = change->after_ns - change->before_ns;
    if (!reaches(contrast.rise_ns, BOUND_PERCENT, rise_ns))
        contrast.call = NULL;
    /* These are means, and the pace is a median. */
    contrast.rise_ns = least(contrast.rise_ns, rise_ns);
    return contrast;
}

/* False if the samples of the host do not show it. */
static bool explain_cause(struct finding *finding, const struct remedies *remedies,
                          const struct blame *blame, int64_t steps, int64_t rise_ns)
{
    enum cause cause = leading_cause(blame->causes_ns, BOUND_PERCENT, scale(rise_ns, steps, 1));
    if (!cause || !steps || cause == CAUSE_GPU_WAIT)
        return false;
    SAY(finding, " For %s of that the GPU sat idle while the host ",
        TIME(least(blame->idle_ns / steps, rise_ns)));
    finding_blame(finding, blame, cause);
    finding->is_of_gap = true;
    SAY(finding, ".");
    ADVISE(finding, "Find what changed there at that time. ");
    advise_on_cause(finding, remedies, blame, cause, PAUSES_ALWAYS);
    return true;
}

static void explain_own_code(struct finding *finding, const struct study *study,
                             const struct blame *blame, const struct contrast *contrast)
{
    SAY(finding, " For %s of that the GPU sat idle while the host ran its own code ",
        TIME(contrast->rise_ns));
    finding->is_of_gap = reaches(contrast->own_rise_ns, BOUND_PERCENT, contrast->rise_ns);
    if (finding->is_of_gap)
        finding_say_between(finding, study->trace, last_use_before(study->trace, contrast->call),
                            contrast->call);
    else
        SAY(finding, "at many places");
    SAY(finding, ".");
    advise_on_no_cause(
        finding, study, blame,
        "See what changed at that time in the input, the storage or the host's load.");
}

static void explain_work(struct finding *finding, const struct trace *trace,
                         const struct contrast *contrast)
{
    const struct label *label = label_at(trace, contrast->call->label);
    bool is_one = reaches(contrast->own_rise_ns, WHOLE_CAUSE_PERCENT, contrast->rise_ns);
    bool runs_more = reaches(contrast->count.slower, CREEP_PERCENT, contrast->count.other);
    SAY(finding, " %s of that is on the GPU%s ", TIME(contrast->rise_ns),
        is_one ? ", where" : ", in several operations. Of those,");
    finding_say_name(finding, label_title(label));
    finding_say_where(finding);
    if (!contrast->time_ns.other)
        SAY(finding, " is new, and takes %s a step%s", TIME(contrast->time_ns.slower),
            reaches(contrast->own_rise_ns, CREEP_PERCENT, contrast->rise_ns)
                ? " in the place of other work"
                : "");
    else
        SAY(finding, " went from %s a step to %s", TIME(contrast->time_ns.other),
            TIME(contrast->time_ns.slower));
    if (runs_more && contrast->count.other)
        SAY(finding, ", and from %s to %s runs", COUNT(contrast->count.other),
            COUNT(contrast->count.slower));
    SAY(finding, ".");
    if (label->traits & COLLECTIVE)
        ADVISE(finding, "A collective lasts until every rank has joined it. Look at that time in "
                        "the other ranks' traces, and then at the network.");
    else if (runs_more || is_one)
        ADVISE(finding,
               "See whether the shapes of its input, or the program's settings, changed at "
               "that time.");
    else
        ADVISE(finding, "See whether the input grew at that time. If not, check the GPU's clocks, "
                        "temperature and power limit, and what else uses it.");
}

static void explain_calls(struct finding *finding, const struct study *study,
                          const struct contrast *contrast)
{
    SAY(finding, " %s of that is ", TIME(contrast->rise_ns));
    if (contrast->expense == EXPENSE_CALLS) {
        SAY(finding, "in CUDA calls, above all %s",
            label_function(label_at(study->trace, contrast->call->label)));
        finding_say_where(finding);
        ADVISE(finding, "%s",
               contrast->call->kind == KIND_MEMORY
                   ? "See whether the GPU's memory ran short at that time, so that an allocator's "
                     "cache no longer serves the loop."
                   : "See why the loop needs that call more since then.");
    } else if (contrast->expense == EXPENSE_WAITING) {
        SAY(finding, "waiting for the GPU");
        finding_say_where(finding);
        if (study->gpu_timed && !study->gpu_estimated)
            SAY(finding, ", while it runs none of this process's work");
        ADVISE(finding, "See whether another process has used that GPU since then.");
    } else if (reaches(contrast->launches.slower, CREEP_PERCENT, contrast->launches.other)) {
        SAY(finding, "launching: a step went from %s launches to %s",
            COUNT(contrast->launches.other), COUNT(contrast->launches.slower));
        ADVISE(finding, "See what the program began to do at that time, or whether it fell back "
                        "from compiled code or a graph.");
    } else {
        SAY(finding, "the host taking longer to make its %s launches",
            COUNT(contrast->launches.slower));
        ADVISE(finding, "See whether another process has taken the host's cores since then.");
    }
    SAY(finding, ".");
}

void explain_slowdown(struct finding *finding, const struct remedies *remedies,
                      const struct study *study, const struct pace_change *change,
                      const struct contrast *contrast)
{
    const struct call *call = contrast->call;
    int64_t rise_ns = change->after_ns - change->before_ns, own_ns = call ? contrast->rise_ns : 0;
    struct blame blame = {0};
    int64_t steps = blame_rise(&blame, study, change->after, change->before);
    if (call && contrast->expense == EXPENSE_GPU) {
        explain_work(finding, study->trace, contrast);
        own_ns = has_trait(study->trace, call, COLLECTIVE) ? 0 : own_ns;
    } else if (call && contrast->expense != EXPENSE_OWN_CODE) {
        explain_calls(finding, study, contrast);
        own_ns = contrast->expense == EXPENSE_WAITING ? 0 : own_ns;
    } else if (explain_cause(finding, remedies, &blame, steps, rise_ns)) {
        own_ns = least(blame.idle_ns / most(steps, 1), rise_ns);
    } else if (call) {
        explain_own_code(finding, study, &blame, contrast);
    } else {
        SAY(finding, " No one thing explains half of that.");
        ADVISE(finding, "Compare the reports of a step from each side, with --step.");
    }
    finding_note(finding, EVIDENCE_OWN, own_ns);
    blame_release(&blame);
}
