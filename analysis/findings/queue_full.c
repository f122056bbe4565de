/* Launches that look slow only because the GPU is behind. */
#include "analysis/findings/rules.h"

static bool found_queue_full(const struct call *call)
{
    return (call->tags & TAG_QUEUE_FULL) && call->blocked_ns > 0;
}

/* Whichever call finds the queue full waits, so all places make one finding. */
void find_queue_full(struct findings *findings, const struct study *study)
{
    struct suspect *suspects = suspects_new(study);
    struct suspect all = {0};
    EACH_SPECIAL_CALL(study->trace, call) {
        if (!(call->marks & SELECTED) || !found_queue_full(call) ||
            is_tuning_at(study, call->start_ns))
            continue;
        suspect_add(&suspects[call->place], call, waited_ns(call));
        suspect_add(&all, call, waited_ns(call));
        all.call_ns += or_zero(call->api_ns);
    }
    size_t count = suspects_rank(study, suspects);
    if (is_notable(all.time_ns, NOTABLE_PERCENT, working_ns(&study->wall))) {
        struct finding *finding = finding_at(findings, study, suspects->worst);
        finding->time_ns = all.time_ns;
        finding->count = all.count;
        finding->saving_ns = 0;
        finding->tier = TIER_NO_FAULT;
        finding_tally_waits(finding, study, NONE, found_queue_full);
        finding_say_held_launches(finding, &all, count);
        SAY(finding, " The launch queue was full, so the rest was waiting for ");
        finding_say_awaited(finding);
        SAY(finding, ".");
        ADVISE(finding, "Nothing is wrong: the host is far ahead of the GPU, so quicker launches "
                        "save nothing. To go faster, speed up that work.");
    }
    free(suspects);
}
