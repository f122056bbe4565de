/* Memory that a loop allocates and frees again and again. */
#include "analysis/findings/rules.h"

static enum edit keep_memory(const struct change *change, const struct call *call)
{
    return call->kind == KIND_MEMORY && change->places[call->place] && call > change->call ? REMOVE
                                                                                           : KEEP;
}

/* An allocation and its free are on different lines, so all places make one finding. An allocator
 * that is still growing frees nothing. */
void find_frequent_alloc(struct findings *findings, const struct study *study)
{
    const struct trace *trace = study->trace;
    struct suspect *suspects = suspects_new(study);
    int64_t frees = 0;
    EACH_CALL(trace, call) {
        if (call->kind != KIND_MEMORY || !is_routine(study, call) ||
            !is_in_steady_state(study, call->start_ns))
            continue;
        suspect_add(&suspects[call->place], call, unblocked_ns(call));
        frees += has_trait(trace, call, FREES);
    }
    size_t count = suspects_rank(study, suspects);
    bool *places = allocate_array(trace->places.count, sizeof *places);
    struct suspect all = {.first = suspects->first};
    for (const struct suspect *each = suspects; each < suspects + count; each++) {
        places[each->first->place] = true;
        all.count += each->count;
        all.time_ns += each->time_ns;
        all.first = each->first < all.first ? each->first : all.first;
    }
    struct saving saving = {0};
    if (frees >= LOOP_COUNT &&
        is_notable(all.time_ns, NOTABLE_HOST_PERCENT, working_ns(&study->wall)))
        saving =
            what_if_saving(study, &(struct change){keep_memory, trace, places, .call = all.first});
    if (saving.wall_ns == UNMEASURED ||
        is_notable(saving.wall_ns, NOTABLE_PERCENT, working_ns(&study->wall))) {
        struct finding *finding = finding_at(findings, study, suspects->worst);
        finding->time_ns = all.time_ns;
        finding->count = all.count;
        SAY(finding,
            "Allocating and freeing memory took %s in %s calls after warm-up, most of all in %s",
            TIME(all.time_ns), COUNT(all.count),
            label_function(label_at(trace, suspects->worst->label)));
        finding_say_where(finding);
        SAY(finding, ".");
        ADVISE(finding, "%s", findings->remedies->keep_memory);
        finding_save(finding, study, saving);
    }
    free(places);
    free(suspects);
}
