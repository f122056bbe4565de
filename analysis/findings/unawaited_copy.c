/* Downloads that are issued again into the same memory, with no wait for the one before. */
#include "analysis/findings/rules.h"

/* The latest calls by which the host can have learnt that work was over. */
struct news {
    const struct call *look, *wait, *launch;
    int64_t waited_until_ns;
};

static bool is_async_download(const struct trace *trace, const struct call *call)
{
    return has_trait(trace, call, DOWNLOADS) && did_run(call) && !(call->marks & SYNCHRONOUS) &&
           !(call->tags & (TAG_PAGEABLE | TAG_MIXED));
}

/* PyTorch's allocators query their own events, which tells the program nothing. */
static bool is_in_any_operator(const struct study *study, const struct call *call)
{
    return study->toolkit.framework == FRAMEWORK_PYTORCH && study->origins.count &&
           origin_of(&study->origins, study->trace, call)->operator_name;
}

/* A query or a callback may be about any work, and a wait about any that ended before it did. */
static void note_call(struct news *news, const struct study *study, const struct call *call)
{
    const struct trace *trace = study->trace;
    if ((call->tags & TAG_POLL) && is_in_any_operator(study, call))
        return;
    if ((call->tags & TAG_POLL) || has_trait(trace, call, READS_EVENTS) ||
        (call->kind == KIND_OTHER && !has_trait(trace, call, PREFETCHES))) {
        news->look = call;
    } else if (call->kind == KIND_SYNC || (call->marks & SYNCHRONOUS) ||
               (call->tags & TAG_BLOCKING) || is_synchronous_free(trace, call) ||
               (has_trait(trace, call, DOWNLOADS) && (call->tags & TAG_PAGEABLE))) {
        news->wait = call;
        news->waited_until_ns = most(news->waited_until_ns, return_ns(call));
    }
    if (is_launch(call))
        news->launch = call;
}

static bool is_since(const struct call *call, const struct call *copy)
{
    return call && call > copy;
}

static bool is_awaited(const struct news *news, const struct call *copy)
{
    bool is_timed =
        is_on_gpu(copy) && !(copy->marks & GUESSED_GPU) && !(copy->tags & TAG_UPPER_BOUND);
    return is_since(news->look, copy) ||
           (is_since(news->wait, copy) &&
            (!is_timed || news->waited_until_ns + UNEXPLAINED_DELAY_NS >= gpu_end_ns(copy)));
}

/* `others` counts all of a place's downloads. Without a launch between, two bring the same data. */
static void find_by_address(const struct study *study, struct suspect *suspects)
{
    const struct trace *trace = study->trace;
    const struct call **latest =
        allocate_array(trace->resources.buffers.count, sizeof(struct call *));
    struct news news = {0};
    EACH_CALL(trace, call) {
        note_call(&news, study, call);
        if (!is_async_download(trace, call) || call->buffer == NONE)
            continue;
        const struct call *copy = latest[call->buffer];
        latest[call->buffer] = call;
        if (!copy || !(copy->marks & SELECTED) ||
            !is_recorded_between(study, copy->start_ns, call->start_ns))
            continue;
        suspects[copy->place].others++;
        if (!is_awaited(&news, copy) && is_since(news.launch, copy))
            suspect_add(&suspects[copy->place], copy, or_zero(copy->exec_ns));
    }
    free(latest);
}

/* A trace with no addresses still shows reuse where a run of downloads outgrows all pinned memory.
 * `bytes` is the size of a place's run so far. */
static void find_by_volume(const struct study *study, struct suspect *suspects)
{
    const struct trace *trace = study->trace;
    const struct call **firsts = allocate_array(trace->places.count, sizeof(struct call *));
    struct news news = {0};
    int64_t pinned_bytes = 0;
    EACH_CALL(trace, call) {
        note_call(&news, study, call);
        if (has_trait(trace, call, PINS))
            add_capped(&pinned_bytes, or_zero(call->bytes));
        if (!is_async_download(trace, call) || !(call->marks & SELECTED))
            continue;
        struct suspect *suspect = &suspects[call->place];
        const struct call **first = &firsts[call->place];
        if (!*first || is_awaited(&news, *first)) {
            *first = call;
            suspect->bytes = 0;
        }
        suspect->others++;
        suspect->bytes += or_zero(call->bytes);
        if (pinned_bytes && suspect->bytes > pinned_bytes && is_since(news.launch, *first))
            suspect_add(suspect, call, or_zero(call->exec_ns));
    }
    free(firsts);
}

static int64_t address_of(const struct trace *trace, const struct call *copy)
{
    return copy->buffer == NONE
               ? 0
               : *(const int64_t *)catalog_at(&trace->resources.buffers, copy->buffer);
}

/* Data that is only parked on the host is read by the GPU, which needs no wait of the host's. */
static bool is_uploaded_again(const struct trace *trace, const struct call *copy)
{
    EACH_CALL(trace, call) {
        if (!has_trait(trace, call, UPLOADS) || (call->tags & TAG_PAGEABLE) || call < copy)
            continue;
        int64_t offset = address_of(trace, call) - address_of(trace, copy);
        if (call->buffer == NONE || (offset < copy->bytes && -offset < call->bytes))
            return true;
    }
    return false;
}

static const char *const waits[FRAMEWORK_COUNT] = {
    [FRAMEWORK_PYTORCH] = "drop non_blocking=True, or synchronize a torch.cuda.Event after it",
    [FRAMEWORK_CUPY] = "call stream.synchronize(), or synchronize an event from stream.record()",
    [FRAMEWORK_NUMBA] = "call stream.synchronize()",
};

static void report(struct findings *findings, const struct study *study,
                   const struct suspect *suspect)
{
    const struct call *copy = suspect->worst;
    const char *wait = waits[study->toolkit.framework];
    struct finding *finding = finding_at(findings, study, copy);
    finding->tier = TIER_WRONG_RESULT;
    finding->time_ns = suspect->time_ns;
    finding->count = suspect->count;
    SAY(finding, "A download of %s", units_bytes(copy->bytes).text);
    finding_say_where(finding);
    SAY(finding,
        " was issued again into the same host memory %s, and nothing had waited for it. Its call "
        "returns before the data arrives, so the host may be reading stale data.",
        units_times(suspect->count).text);
    finding_trace_back(finding, study, copy);
    finding_say_origin(finding);
    finding_note(finding, "bytes", copy->bytes);
    ADVISE(finding,
           "Wait before the host reads it: %s. That mends the result, not the speed. If nothing "
           "reads it in between, only the last download is needed.",
           wait ? wait
                : "call cudaStreamSynchronize, or cudaEventSynchronize on an event after it");
}

/* If rows were lost, the wait may be among them. */
static bool has_async_download(const struct trace *trace)
{
    EACH_SPECIAL_CALL(trace, call)
        if (is_async_download(trace, call))
            return true;
    return false;
}

void find_unawaited_copy(struct findings *findings, const struct study *study)
{
    if (study->lacks_rows || !has_async_download(study->trace))
        return;
    const struct trace *trace = study->trace;
    struct suspect *suspects = suspects_new(study);
    if (trace->resources.buffers.count)
        find_by_address(study, suspects);
    else if (!has_windows(study->windows))
        find_by_volume(study, suspects);
    size_t count = suspects_rank(study, suspects);
    for (size_t i = 0; i < count && i < FINDINGS_PER_KIND; i++)
        if (suspects[i].count >= RECURRING_COUNT &&
            reaches(suspects[i].count, UNAWAITED_PERCENT, suspects[i].others) &&
            !is_uploaded_again(trace, suspects[i].first))
            report(findings, study, &suspects[i]);
    free(suspects);
}
