/* Calls that do not say "synchronize", but whose time was a wait for earlier work. */
#include "analysis/findings/rules.h"

static bool is_hidden_wait(const struct call *call)
{
    return call->blocked_ns > 0 && !(call->tags & (TAG_QUEUE_FULL | TAG_BLOCKING)) &&
           !(call->marks & STALLED) && (call->kind != KIND_SYNC || (call->marks & ENDS_COPY));
}

static void find_waits(const struct study *study, struct suspect *suspects[SORT_COUNT])
{
    EACH_SPECIAL_CALL(study->trace, call) {
        if (!(call->marks & SELECTED) || !is_hidden_wait(call) ||
            is_tuning_at(study, call->start_ns))
            continue;
        const struct call *owner = call_behind(call);
        int64_t hidden_ns = waited_ns(call);
        /* The synchronize that ends a copy waits for the copy too, which is no secret. */
        if (owner != call && is_on_gpu(owner))
            hidden_ns = up_to(owner->gpu_start_ns - call->start_ns, hidden_ns);
        if (hidden_ns < REAL_SETUP_NS || (owner != call && owner->blocked_ns > 0))
            continue;
        struct suspect *suspect = &suspects[sort_of(study->trace, owner)][call->place];
        suspect_add(suspect, owner, hidden_ns);
        suspect->call_ns += or_zero(call->api_ns) + (owner != call ? or_zero(owner->api_ns) : 0);
    }
}

/* The result is needed in the end, so the last wait for one stays. */
static enum edit do_not_wait(const struct change *change, const struct call *call)
{
    if (call->place != change->call->place ||
        (call >= change->call && change->call->kind == KIND_MEMCPY))
        return KEEP;
    const struct trace *trace = change->trace;
    if (sort_of(trace, call_behind(call)) != sort_of(trace, change->call))
        return KEEP;
    if (call->marks & ENDS_COPY)
        return REMOVE;
    return call->kind == change->call->kind ? DO_NOT_WAIT : KEEP;
}

static const char *noun_for(const struct trace *trace, const struct call *call)
{
    if (has_trait(trace, call, UPLOADS | DOWNLOADS))
        return has_trait(trace, call, UPLOADS) ? "The copy to the GPU" : "The copy from the GPU";
    if (call->kind == KIND_MEMORY)
        return has_trait(trace, call, FREES) ? "Freeing memory" : "The allocation";
    if (is_launch(call))
        return call->tags & TAG_FIRST ? "A first launch" : "The launch";
    return is_copy(call) ? "The copy" : "The call";
}

static void advise(struct finding *finding, const struct remedies *remedies,
                   const struct study *study, const struct call *call)
{
    const struct trace *trace = study->trace;
    if (is_transfer(trace, call) && advise_on_library(finding, study, call))
        return;
    if (is_unloading(trace, call))
        ADVISE(finding,
               "Unloading code waits for the GPU, so keep it loaded until the work is over.");
    else if (is_one_time(call))
        ADVISE(finding, "Loading a kernel waits for the GPU, so launch each one once beforehand.");
    else if (call->kind == KIND_MEMORY)
        advise_on_free(finding, study, call, finding->count);
    else if (has_trait(trace, call, DOWNLOADS) && is_tiny(call))
        ADVISE(finding, "%s", remedies->keep_on_gpu);
    else if (has_trait(trace, call, DOWNLOADS))
        ADVISE(finding,
               "Copy asynchronously%s, and wait for each result only after launching the "
               "next work.",
               call->tags & TAG_PAGEABLE ? " into pinned memory" : "");
    else if (has_trait(trace, call, UPLOADS))
        advise_on_upload(finding, study, call);
    else if (has_trait(trace, call, STAYS_ON_HOST))
        ADVISE(finding, "A copy from host to host waits for its stream in every form. Use memcpy, "
                        "or a host function if it must follow that work.");
    else
        ADVISE(finding, "Move it out of the loop, or use its asynchronous form.");
}

static void report(struct findings *findings, const struct study *study,
                   const struct suspect *suspect)
{
    const struct trace *trace = study->trace;
    const struct call *call = is_one_time(suspect->worst) ? suspect->last : suspect->worst;
    struct finding *finding = finding_at(findings, study, call);
    int64_t count = finding->count = suspect->count;
    int64_t own_ns = suspect->call_ns - suspect->time_ns;
    finding->time_ns = suspect->time_ns;
    finding_tally_waits(finding, study, call->place, is_hidden_wait);
    SAY(finding, "%s (%s)", noun_for(trace, call), label_function(label_at(trace, call->label)));
    finding_say_where(finding);
    SAY(finding, " took %s", TIME(suspect->call_ns / count));
    finding_say_mean(finding);
    SAY(finding, ", but only %s was its own. It waited %s for ", TIME(own_ns / count),
        TIME(suspect->time_ns / count));
    finding_say_awaited(finding);
    SAY(finding, ".");
    finding_trace_back(finding, study, call);
    finding_say_origin(finding);
    if (is_one_time(call) && !is_unloading(trace, call))
        finding->cause = cause_words[CAUSE_LAZY_LOAD].key;
    finding_note(finding, "call_ns", suspect->call_ns);
    finding_note(finding, "own_ns", own_ns);

    struct saving saving =
        what_if_saving(study, &(struct change){do_not_wait, trace, .call = suspect->last});
    bool saves = reaches(saving.wall_ns, NO_SAVING_PERCENT, suspect->time_ns);
    if (saving.wall_ns == UNMEASURED ||
        (saves && reaches(saving.wall_ns, NOTABLE_PERCENT, whole_for(study, call)))) {
        advise(finding, findings->remedies, study, call);
        findings->trace_gains.overlap_ns = most(findings->trace_gains.overlap_ns, saving.judged_ns);
    } else {
        ADVISE(finding,
               "The GPU was doing necessary work, so avoiding this wait saves %snothing, and a "
               "synchronize before it only moves it. To go faster, speed up that work.",
               saves ? "next to " : "");
        saving.wall_ns = 0;
    }
    finding_save(finding, study, saving);
}

static bool is_explained(const struct findings *findings, const struct study *study,
                         const struct call *call)
{
    if ((call->kind == KIND_MEMORY && findings->told.has_frequent_alloc) ||
        is_of_remaking(findings, study->trace, call))
        return true;
    return findings_cover(findings, study, "frequent_sync", call) ||
           findings_cover(findings, study, "serialized_streams", call) ||
           findings_cover(findings, study, "hidden_sync", call);
}

void find_hidden_sync(struct findings *findings, const struct study *study)
{
    struct suspect *sorted[SORT_COUNT];
    for (enum sort sort = 0; sort < SORT_COUNT; sort++)
        sorted[sort] = suspects_new(study);
    find_waits(study, sorted);
    struct suspect worst[FINDINGS_PER_KIND * SORT_COUNT];
    size_t count = suspects_worst(study, sorted, worst);
    for (size_t i = 0; i < count; i++)
        if (is_explained(findings, study, worst[i].worst))
            worst[i].time_ns = 0;
    for (size_t i = 0; i < count; i++)
        if (is_notable(worst[i].time_ns, NOTABLE_PERCENT, whole_for(study, worst[i].worst)))
            report(findings, study, &worst[i]);
}
