/* A hidden_sync at every launch, because of CUDA_LAUNCH_BLOCKING. */
#include "analysis/findings/rules.h"

static bool is_blocking(const struct call *call)
{
    return (call->tags & TAG_BLOCKING) && call->blocked_ns > 0;
}

static enum edit unblock(const struct change *change, const struct call *call)
{
    (void)change;
    return call->tags & TAG_BLOCKING ? DO_NOT_WAIT : KEEP;
}

/* One setting does it, so all places make one finding. */
void find_blocking_launches(struct findings *findings, const struct study *study)
{
    struct suspect *suspects = suspects_new(study), all = {0};
    EACH_SPECIAL_CALL(study->trace, call) {
        if (!(call->marks & SELECTED) || !is_blocking(call))
            continue;
        suspect_add(&suspects[call->place], call, waited_ns(call));
        suspect_add(&all, call, waited_ns(call));
        all.call_ns += or_zero(call->api_ns);
    }
    size_t places = suspects_rank(study, suspects);
    if (places && is_notable(all.time_ns, NOTABLE_PERCENT, whole_for(study, all.last))) {
        struct finding *finding = finding_at(findings, study, suspects->worst);
        struct saving saving = what_if_saving(study, &(struct change){.edit_for = unblock});
        finding->time_ns = all.time_ns;
        finding->count = all.count;
        SAY(finding, "Each launch waits until its kernel has run. ");
        int64_t own_ns = finding_say_held_launches(finding, &all, places);
        finding_note(finding, "own_ns", own_ns);
        ADVISE(finding, "Unset CUDA_LAUNCH_BLOCKING, which is for debugging.");
        finding_save(finding, study, saving);
        findings->trace_gains.overlap_ns = most(findings->trace_gains.overlap_ns, saving.judged_ns);
        findings->told.launches_block = true;
    }
    free(suspects);
}
