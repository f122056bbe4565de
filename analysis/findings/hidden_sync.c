/* Calls that do not say "synchronize", but whose time was a wait for earlier work. */
#include "analysis/findings/rules.h"

static bool is_hidden_wait(const struct call *call)
{
    return call->blocked_ns > 0 && !(call->tags & TAG_QUEUE_FULL) &&
           (call->kind != KIND_SYNC || (call->marks & ENDS_COPY));
}

static void find_waits(const struct study *study, struct suspect *suspects)
{
    const struct call **copies = allocate_array(study->trace->threads.count, sizeof(struct call *));
    EACH_CALL(study->trace, call) {
        if (call->kind == KIND_MEMCPY)
            copies[call->thread] = call;
        if (!(call->marks & SELECTED) || !is_hidden_wait(call))
            continue;
        const struct call *owner = call->marks & ENDS_COPY ? copies[call->thread] : call;
        int64_t hidden_ns = waited_ns(call);
        /* The synchronize that ends a copy waits for the copy too, which is no secret. */
        if (owner != call && is_on_gpu(owner))
            hidden_ns = up_to(owner->gpu_start_ns - call->start_ns, hidden_ns);
        if (hidden_ns < REAL_SETUP_NS || (owner != call && owner->blocked_ns > 0))
            continue;
        struct suspect *suspect = &suspects[call->place];
        suspect_add(suspect, owner, hidden_ns);
        suspect->call_ns += or_zero(call->api_ns) + (owner != call ? or_zero(owner->api_ns) : 0);
    }
    free(copies);
}

/* The result is needed in the end, so the last wait for one stays. */
static enum edit do_not_wait(const struct change *change, const struct call *call)
{
    if (call->place != change->call->place ||
        (call >= change->call && change->call->kind == KIND_MEMCPY))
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
                   const struct trace *trace, const struct call *call)
{
    if (call->tags & TAG_BLOCKING)
        ADVISE(finding, "Unset CUDA_LAUNCH_BLOCKING, which is for debugging.");
    else if (is_one_time(call))
        ADVISE(finding, "Loading a kernel waits for the GPU, so launch each one once beforehand.");
    else if (call->kind == KIND_MEMORY)
        ADVISE(finding, "%s", remedies->keep_memory);
    else if (has_trait(trace, call, DOWNLOADS) && is_tiny(call))
        ADVISE(finding, "%s", remedies->keep_on_gpu);
    else if (has_trait(trace, call, DOWNLOADS))
        ADVISE(finding, "Copy asynchronously into pinned memory, and wait for each result only "
                        "after launching the next work.");
    else if (has_trait(trace, call, UPLOADS))
        ADVISE(finding, "%s%s", remedies->pin_upload,
               has_trait(trace, call, NAMED_ASYNC) ? "" : " Then use cudaMemcpyAsync.");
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
    finding_note(finding, "call_ns", suspect->call_ns);
    finding_note(finding, "own_ns", own_ns);

    struct saving saving =
        what_if_saving(study, &(struct change){do_not_wait, .call = suspect->last});
    if (saving.wall_ns == UNMEASURED ||
        reaches(saving.wall_ns, NO_SAVING_PERCENT, suspect->time_ns)) {
        advise(finding, findings->remedies, trace, call);
        findings->trace_gains.overlap_ns = most(findings->trace_gains.overlap_ns, saving.judged_ns);
    } else {
        ADVISE(finding,
               "The GPU was doing necessary work, so avoiding this wait saves nothing, and "
               "a synchronize before it only moves it. To go faster, speed up that work.");
        saving.wall_ns = 0;
    }
    finding_save(finding, study, saving);
}

void find_hidden_sync(struct findings *findings, const struct study *study)
{
    struct suspect *suspects = suspects_new(study);
    find_waits(study, suspects);
    size_t count = suspects_rank(study, suspects);
    for (size_t i = 0; i < count && i < FINDINGS_PER_KIND; i++) {
        const struct call *call = suspects[i].worst;
        if (is_notable(suspects[i].time_ns, NOTABLE_PERCENT, whole_for(study, call)) &&
            !findings_cover(findings, study, "frequent_sync", call))
            report(findings, study, &suspects[i]);
    }
    free(suspects);
}
