/* Says why some steps were slow, and what to do about it. */
#include "analysis/findings/slow_step.h"

#include <inttypes.h>

/* Where the host was not sampled, a DataLoader's thread for pinning still shows when batches came.
 */
static const struct call *batch_at_end_of(const struct trace *trace, const struct call *before,
                                          const struct call *call)
{
    const struct call *pinning = before + 1;
    while (pinning < call && !is_pinning_batch(trace, pinning))
        pinning++;
    return pinning < call && reaches(pinning->start_ns - before->start_ns, WHOLE_CAUSE_PERCENT,
                                     call->start_ns - before->start_ns)
               ? pinning
               : NULL;
}

static bool is_first_of_thread(const struct trace *trace, const struct call *call)
{
    const struct call *each = trace->calls;
    while (each->thread != call->thread)
        each++;
    return each == call;
}

static void explain_pause(struct finding *finding, const struct remedies *remedies,
                          const struct study *study, const struct group *group)
{
    const struct slow *worst = group->worst;
    const struct call *call = worst->contrast.call, *before = last_use_before(study->trace, call);
    SAY(finding, "the GPU sat idle for %s more while the host ran its own code ",
        TIME(worst->contrast.rise_ns));
    bool uploads = call->kind == KIND_MEMCPY && has_trait(study->trace, call, UPLOADS);
    bool opens = !step_holds(&study->steps, worst->step, before);
    if (!reaches(worst->contrast.own_rise_ns, BOUND_PERCENT, worst->contrast.rise_ns)) {
        SAY(finding, "at many places");
    } else if (opens && *finding->site) {
        SAY(finding, "before the step's first CUDA call,");
        finding_say_where(finding);
    } else {
        finding_say_between(finding, study->trace, before, call);
    }
    const struct call *pinning = batch_at_end_of(study->trace, before, call);
    if (pinning) {
        SAY(finding, ", until a DataLoader's next batch arrived.");
        finding->cause = cause_words[CAUSE_DATA_LOADER].key;
        ADVISE(finding, "%s",
               !worst->step->opens_round                   ? loader_remedies.slow_batch
               : is_first_of_thread(study->trace, pinning) ? loader_remedies.restarts
                                                           : loader_remedies.first_batch);
        return;
    }
    SAY(finding, group->is_scattered ? ". The others paused at other lines too." : ".");
    const char *guess =
        uploads ? remedies->find_slow_batch
                : "Look there for work that only some steps do, such as writing a file.";
    if (worst->step->opens_round && !study->steps.trains)
        guess = "If the program was waiting for a request, nothing is wrong. Otherwise that is its "
                "cost of starting one.";
    else if (worst->step->opens_round && uploads)
        guess = remedies->keep_loader;
    else if (group->is_scattered)
        guess = remedies->find_interruption;
    advise_on_no_cause(finding, study, &group->blame, guess);
}

static void explain_cause(struct finding *finding, const struct remedies *remedies,
                          const struct study *study, const struct group *group)
{
    const struct blame *blame = &group->blame;
    enum cause cause = leading_cause(blame->causes_ns, 0, 0);
    bool opens_round = group->worst->step->opens_round;
    SAY(finding, " In %s the GPU sat idle for %s more%s while the host ",
        plural(group->count, "it", "each"), TIME(blame->idle_ns / group->count),
        group->count > 1 ? ", on average," : "");
    finding_blame(finding, blame, cause);
    SAY(finding, ".");
    bool blocks = cause == CAUSE_SLEEP || cause == CAUSE_LOCK || cause == CAUSE_IO;
    enum pattern pattern =
        is_often_starved(group->count, study->pace.count) ? PAUSES_ALWAYS : PAUSES_AT_TIMES;
    advise_on_cause(finding, remedies, blame, cause, opens_round ? PAUSES_AT_ROUNDS : pattern);
    if (blocks && opens_round && !study->steps.trains && !blame_of_clue(blame, IN_SERIALIZER))
        ADVISE(finding, " But if the program was waiting for a request, nothing is wrong.");
}

static void explain_call(struct finding *finding, const struct trace *trace,
                         const struct contrast *contrast)
{
    const struct call *call = contrast->call;
    SAY(finding, "%s", label_function(label_at(trace, call->label)));
    finding_say_where(finding);
    SAY(finding, " took %s more.", TIME(contrast->own_rise_ns));
    if (call->kind == KIND_MEMORY)
        ADVISE(finding, "Allocate before the loop, for the largest input that it will meet.");
}

static void explain_work(struct finding *finding, const struct trace *trace,
                         const struct contrast *contrast)
{
    const struct label *label = label_at(trace, contrast->call->label);
    char *name = short_name(label_title(label));
    SAY(finding, "the GPU %s for %s more, %s of it in `%s`",
        label->traits & COLLECTIVE ? "was held" : "worked", TIME(contrast->rise_ns),
        TIME(least(contrast->own_rise_ns, contrast->rise_ns)), name);
    free(name);
    if (contrast->call->marks & IN_GRAPH)
        SAY(finding, " inside a graph");
    if (!contrast->count.other)
        SAY(finding, ", which its neighbour does not run");
    else if (contrast->count.slower != contrast->count.other)
        SAY(finding, ", which ran %s and not %s", units_times(contrast->count.slower).text,
            units_times(contrast->count.other).text);
    SAY(finding, ".");
    if (label->traits & COLLECTIVE)
        ADVISE(finding, "A collective lasts until every rank has joined it, so look at the same "
                        "step on the other ranks.");
}

/* Whether nothing before the step was made at that call's line, or was that kernel. */
static bool is_new(const struct trace *trace, const struct step *step, const struct call *call,
                   bool by_line)
{
    for (const struct call *each = trace->calls + trace->first_started;
         each->start_ns < step->start_ns; each++)
        if (by_line ? site_place(trace, each) == site_place(trace, call)
                    : each->label == call->label)
            return false;
    return !by_line || place_at(trace, call->place)->cell;
}

static void advise_on_first_use(struct finding *finding, const char *what)
{
    SAY(finding, " for %s that had not yet run.", what);
    ADVISE(finding, "That is paid once. To keep it out of a timing, run that code in warm-up too.");
    finding->saving_ns = UNMEASURED;
    finding->yields = true;
}

/* The largest upload of a step; or the likest to another, on its stream. A compiler has its own. */
static const struct call *upload_in(const struct trace *trace, const struct step *step,
                                    const struct call *like)
{
    const struct call *largest = NULL;
    for (const struct call *call = trace->calls + first_call_from(trace, step->start_ns);
         call < trace->calls + trace->call_count && call->start_ns < step->host_end_ns; call++) {
        if (!is_work(call) || !has_trait(trace, call, UPLOADS) || call->bytes <= 0 ||
            (like &&
             (call->lane != like->lane || site_place(trace, call) != site_place(trace, like))))
            continue;
        if (like && call->bytes == like->bytes)
            return call;
        largest = largest && largest->bytes >= call->bytes ? largest : call;
    }
    return largest;
}

static void explain_preparation(struct finding *finding, const struct study *study,
                                const struct group *group)
{
    const struct preparation *preparation = group->worst->preparation;
    const struct step *step = group->worst->step;
    enum cause cause = preparation->cause;
    SAY(finding, " %s %s", plural(group->count, "It", "They"),
        cause == CAUSE_COMPILE ? "compiled new code" : cause_words[cause].deed);
    finding_take_cause(finding, &group->blame, cause);
    const struct call *usual = upload_in(study->trace, typical_near(&study->steps, step), NULL);
    const struct call *own = usual ? upload_in(study->trace, step, usual) : NULL;
    bool differs = own && own->bytes != usual->bytes;
    /* These compilers name their kernels anew each time. */
    bool renames = cause != CAUSE_LAZY_LOAD &&
                   (study->toolkit.framework == FRAMEWORK_JAX || study->toolkit.has_inductor);
    if (group->count == 1 && is_new(study->trace, step, preparation->chief, true)) {
        advise_on_first_use(finding, "a line");
        return;
    }
    if (group->count == 1 && !differs && !renames && !preparation->tuner && preparation->launch &&
        is_new(study->trace, step, preparation->launch, false)) {
        advise_on_first_use(finding, "a kernel");
        return;
    }
    SAY(finding, ".");
    if (differs)
        SAY(finding, " %s input has another shape: it uploads %s, and its neighbour %s.",
            plural(group->count, "Its", "The worst one's"), units_bytes(own->bytes).text,
            units_bytes(usual->bytes).text);
    if (differs && cause != CAUSE_LAZY_LOAD)
        ADVISE(finding, "Pad it to the usual shape, or drop a short last batch.");
    else
        advise_on_preparation(finding, study, preparation);
}

void explain_slow_steps(struct finding *finding, const struct remedies *remedies,
                        const struct study *study, const struct group *group)
{
    const struct step *step = group->worst->step;
    const struct contrast *contrast = &group->worst->contrast;
    if (group->worst->preparation) {
        explain_preparation(finding, study, group);
        return;
    }
    if (step->stage == STAGE_CHECKPOINT) {
        SAY(finding, " %s with a download of %s, as for a checkpoint.",
            plural(group->count, "It ends", "Each ends"),
            units_bytes(contrast->downloaded_bytes).text);
    }
    if (group->worst->cause && leading_cause(group->blame.causes_ns, 0, 0)) {
        explain_cause(finding, remedies, study, group);
        return;
    }
    if (step->stage == STAGE_CHECKPOINT) {
        ADVISE(finding, "%s", remedies->save_aside);
        return;
    }
    if (!contrast->call) {
        SAY(finding, " No one thing explains half of that.");
        return;
    }
    if (group->count > 1)
        SAY(finding, " In the worst, step %" PRId64 ", ", step_index(study, step));
    else
        SAY(finding, " In it ");
    if (contrast->expense == EXPENSE_OWN_CODE) {
        explain_pause(finding, remedies, study, group);
    } else if (contrast->expense == EXPENSE_CALLS) {
        explain_call(finding, study->trace, contrast);
    } else if (contrast->expense == EXPENSE_GPU) {
        explain_work(finding, study->trace, contrast);
    } else if (contrast->expense == EXPENSE_LAUNCHING) {
        SAY(finding, "the host took %s more to make %s launches, where its neighbour has %s.",
            TIME(contrast->rise_ns), COUNT(contrast->launches.slower),
            COUNT(contrast->launches.other));
    } else {
        SAY(finding, "the host waited %s longer for the GPU", TIME(contrast->rise_ns));
        finding_say_where(finding);
        SAY(finding, study->gpu_timed ? ", which ran none of this process's work then." : ".");
    }
}
