/* Memory that a loop allocates and frees again and again. */
#include "analysis/findings/rules.h"

static bool is_refused(const struct trace *trace, const struct call *call)
{
    return call->kind == KIND_MEMORY && (call->tags & TAG_FAILED) && !has_trait(trace, call, FREES);
}

/* Allocations that failed, so that an allocator gave back its cache and asked again. */
struct retries {
    int64_t count;
    bool spans_streams; /* the work that they were for does */
    bool maps;          /* the allocator grows its segments by mapping */
};

static struct retries retries_of(const struct study *study)
{
    const struct trace *trace = study->trace;
    struct retries retries = {0};
    const struct call *refused = NULL, *user = NULL;
    bool has_freed = false;
    EACH_CALL(trace, call) {
        if (call->kind == KIND_MEMORY && (call->marks & SELECTED)) {
            retries.maps = retries.maps || has_in_api(trace, call, "MemMap");
            if (is_refused(trace, call) && is_in_steady_state(study, call->start_ns)) {
                refused = call;
                has_freed = false;
            } else if (refused && !has_freed && has_trait(trace, call, FREES)) {
                has_freed = true;
                retries.count++;
            }
        } else if (refused && is_work(call) && call->thread == refused->thread) {
            retries.spans_streams |= has_freed && user && user->lane != call->lane;
            user = has_freed ? call : user;
            refused = NULL;
        }
    }
    return retries;
}

static void advise_on_retries(struct finding *finding, const struct study *study,
                              struct retries retries)
{
    finding->cause = cause_words[CAUSE_ALLOCATOR_RETRY].key;
    finding_note(finding, "failed_allocations", retries.count);
    SAY(finding, " %s %s failed, and each time the allocator freed memory and asked again.",
        COUNT(retries.count), plural(retries.count, "allocation", "allocations"));
    ADVISE(finding, "The GPU is short of memory");
    bool is_torch = study->toolkit.framework == FRAMEWORK_PYTORCH;
    if (is_torch && retries.spans_streams)
        ADVISE(finding, ", and PyTorch caches it for each stream apart. Make these tensors on one "
                        "stream, or hold less on the GPU.");
    else if (is_torch && !retries.maps)
        ADVISE(finding, ": hold less on it, or try "
                        "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True against fragmentation.");
    else
        ADVISE(finding, ": hold less on it.");
}

/* PyTorch frees inside an operator only before it allocates, but for cuDNN's tuner. */
static bool is_making_room(const struct trace *trace, const struct call *call)
{
    return is_in_operator(trace, call, "aten::") && !is_in_operator(trace, call, "aten::conv") &&
           !is_in_operator(trace, call, "aten::cudnn");
}

static const char *remedy_for_free(const struct study *study, const struct call *call)
{
    const struct trace *trace = study->trace;
    const struct remedies *remedies = remedies_for(study);
    if (has_in_api(trace, call, "Host") && !trace->python)
        return "Pinning is slow: allocate or register the host buffer once, and use it again.";
    if (study->toolkit.framework == FRAMEWORK_PYTORCH) {
        if (is_called_from(trace, call, "/torch/cuda/graphs.py", ""))
            return "Each capture of a graph empties PyTorch's cache: capture once, and keep it.";
        if (is_called_from(trace, call, "/torch/", "empty_cache"))
            return "Do not call empty_cache() in the loop: PyTorch reuses what it has cached.";
        if (is_making_room(trace, call))
            return "No call failed, but the allocator frees its cache to make room, as it does at "
                   "the limit of set_per_process_memory_fraction. Raise that, or make the tensor "
                   "once at its full size.";
        if (call->context == NONE && place_at(trace, call->place)->cell &&
            !line_launches(trace, call, ""))
            return "No allocation failed, and the line that frees launches nothing. If it is "
                   "torch.cuda.empty_cache(), take it out of the loop.";
    }
    if (trace->python)
        return has_in_api(trace, call, "Host")
                   ? "That is pinned host memory, which is slow to make: "
                     "keep the buffer and use it again."
                   : remedies->keep_memory;
    if (is_of_thrust(trace, call))
        return "Thrust allocates for each device_vector, and for an algorithm's scratch. Make the "
               "vectors once, and give the algorithm an allocator that keeps its memory, with "
               "thrust::cuda::par(allocator).";
    if (has_trait(trace, call, NAMED_ASYNC))
        return "The pool gives its memory back at each synchronize. Raise its "
               "cudaMemPoolAttrReleaseThreshold, or allocate once outside the loop.";
    for (uint32_t i = 0; i < trace->labels.count; i++)
        if (label_at(trace, i)->kind == KIND_MEMORY &&
            (label_at(trace, i)->traits & (NAMED_ASYNC | ALLOCATES_MANAGED)))
            return "Allocate once outside the loop, and use that memory again.";
    return has_in_api(trace, call, "Free") ? remedies->keep_memory
                                           : "Map the memory once, and keep it mapped.";
}

void advise_on_free(struct finding *finding, const struct study *study, const struct call *call,
                    int64_t frees)
{
    struct retries retries = retries_of(study);
    const struct native_library *library = native_library_of(study->trace, call);
    if (retries.count && reaches(retries.count, RETRIED_PERCENT, frees))
        advise_on_retries(finding, study, retries);
    else if (library)
        ADVISE(finding,
               "%s frees that itself. If the line destroys a %s, make that once and keep it. "
               "Otherwise give it a workspace of your own.",
               library->name, library->state);
    else
        ADVISE(finding, "%s", remedy_for_free(study, call));
}

static enum edit keep_memory(const struct change *change, const struct call *call)
{
    if (call->marks & RELEASES_POOL)
        return WARM;
    return call->kind == KIND_MEMORY && change->places[call->place] && call > change->call ? REMOVE
                                                                                           : KEEP;
}

static void report(struct findings *findings, const struct study *study, const struct suspect *all,
                   const struct call *worst_free, int64_t frees, struct saving saving)
{
    const struct trace *trace = study->trace;
    /* PyTorch allocates wherever its cache is empty, so the line to blame is the one that
     * emptied it. */
    bool has_cache = study->toolkit.framework == FRAMEWORK_PYTORCH;
    const struct call *call = has_cache ? worst_free : all->worst;
    struct finding *finding = finding_at(findings, study, call);
    finding->time_ns = most(all->time_ns, saving.wall_ns);
    finding->count = all->count;
    SAY(finding, "Allocating and freeing memory took %s in %s calls after warm-up",
        TIME(all->time_ns), COUNT(all->count));
    SAY(finding, has_cache ? ". It is freed by %s" : ", most of all in %s",
        label_function(label_at(trace, call->label)));
    finding_say_where(finding);
    SAY(finding, ".");
    advise_on_free(finding, study, is_of_thrust(trace, call) ? call : worst_free, frees);
    finding_save(finding, study, saving);
}

/* An allocation and its free are on different lines, so all places make one finding. An allocator
 * that is still growing frees nothing. */
void find_frequent_alloc(struct findings *findings, const struct study *study)
{
    const struct trace *trace = study->trace;
    struct suspect *suspects = suspects_new(study), *frees = suspects_new(study), all = {0};
    bool *places = allocate_array(trace->places.count, sizeof *places);
    int64_t free_count = 0;
    EACH_SPECIAL_CALL(trace, call) {
        if ((call->marks & RELEASES_POOL) && is_routine(study, call))
            all.time_ns += unblocked_ns(call);
        if (call->kind != KIND_MEMORY || !is_in_steady_state(study, call->start_ns) ||
            !(is_routine(study, call) || (is_refused(trace, call) && (call->marks & SELECTED))))
            continue;
        if (is_of_remaking(findings, trace, call))
            continue;
        places[call->place] = true;
        suspect_add(&suspects[call->place], call, unblocked_ns(call));
        suspect_add(&all, call, unblocked_ns(call));
        if (has_trait(trace, call, FREES)) {
            suspect_add(&frees[call->place], call, or_zero(call->api_ns));
            free_count++;
        }
    }
    struct saving saving = {0};
    if (free_count >= LOOP_COUNT &&
        is_notable(all.time_ns, NOTABLE_HOST_PERCENT, working_ns(&study->wall)))
        saving =
            what_if_saving(study, &(struct change){keep_memory, trace, places, .call = all.first});
    if (saving.wall_ns == UNMEASURED ||
        is_notable(saving.wall_ns, NOTABLE_PERCENT, working_ns(&study->wall))) {
        suspects_rank(study, suspects);
        suspects_rank(study, frees);
        all.worst = suspects->worst;
        report(findings, study, &all, frees->worst, free_count, saving);
        findings->told.has_frequent_alloc = true;
    }
    free(places);
    free(frees);
    free(suspects);
}
