/* Copies that block the host, and run slowly, because their host memory is not pinned. */
#include "analysis/findings/rules.h"

#define GIGABYTE INT64_C(1000000000)

/* What pinned copies reach on a 16-lane link of the PCIe generation that such a GPU has. */
int64_t usual_bytes_per_second(const char *gpu)
{
    static const struct {
        const char *model;
        int64_t gigabytes;
    } links[] = {{"H100", 50}, {"H20", 50},    {"H800", 50},      {"B100", 50}, {"B200", 50},
                 {"B300", 50}, {"RTX 50", 50}, {"Blackwell", 50}, {"V100", 12}, {"P100", 12},
                 {" T4", 12},  {"RTX 20", 12}, {"GTX", 12}};
    const int64_t fourth_generation = 24;
    for (size_t i = 0; i < COUNT_OF(links); i++)
        if (strstr(gpu, links[i].model))
            return links[i].gigabytes * GIGABYTE;
    return fourth_generation * GIGABYTE;
}

/* The program's own pinned copies are a better guide. 0 if it made none. */
static int64_t measured_bytes_per_second(const struct trace *trace, unsigned direction)
{
    int64_t bytes = 0, exec_ns = 0;
    EACH_SPECIAL_CALL(trace, call) {
        if (is_timed_work(call) && !(call->tags & TAG_PAGEABLE) && !(call->marks & GUESSED_GPU) &&
            call->bytes >= LARGE_COPY_BYTES && has_trait(trace, call, direction)) {
            bytes += call->bytes;
            exec_ns += call->exec_ns;
        }
    }
    return exec_ns ? scale(bytes, SECOND, exec_ns) : 0;
}

/* Python's remedy makes an upload asynchronous too, so the library's synchronize goes. */
static enum edit pin(const struct change *change, const struct call *call)
{
    if (call->place != change->call->place ||
        sort_of(change->trace, call_behind(call)) != sort_of(change->trace, change->call))
        return KEEP;
    if (call->marks & ENDS_COPY)
        return change->trace->python && has_trait(change->trace, change->call, UPLOADS) ? REMOVE
                                                                                        : KEEP;
    return call->tags & TAG_PAGEABLE ? PIN : KEEP;
}

static void report(struct findings *findings, const struct study *study,
                   const struct suspect *suspect)
{
    const struct trace *trace = study->trace;
    const struct call *call = suspect->worst;
    bool uploads = has_trait(trace, call, UPLOADS);
    int64_t measured = measured_bytes_per_second(trace, uploads ? UPLOADS : DOWNLOADS);
    struct change change = {pin, trace, .call = call,
                            .pinned_bytes_per_second =
                                measured ? measured : usual_bytes_per_second(study->gpu)};
    struct saving saving = what_if_saving(study, &change);
    bool surprised = !(call->marks & SYNCHRONOUS);
    bool pays = saving.wall_ns == UNMEASURED ||
                reaches(saving.wall_ns, NO_SAVING_PERCENT, suspect->time_ns);
    if (!surprised && !pays)
        return;

    struct finding *finding = finding_at(findings, study, call);
    finding->time_ns = suspect->time_ns;
    finding->count = suspect->count;
    finding->yields = suspect->first->start_ns >= study->phases.teardown_ns;
    SAY(finding, "%s %s%s %s the GPU", COUNT(suspect->count), surprised ? "\"async\" " : "",
        plural(suspect->count, "copy", "copies"), uploads ? "to" : "from");
    finding_say_where(finding);
    SAY(finding,
        " blocked the host for %s, because the host memory is pageable. %s moved at %s; "
        "pinned memory %s %s.",
        TIME(suspect->time_ns), units_bytes(suspect->bytes).text,
        units_rate(suspect->bytes, suspect->exec_ns).text,
        measured ? "in this run reached" : "on such a GPU usually reaches",
        units_rate(change.pinned_bytes_per_second, SECOND).text);
    finding_trace_back(finding, study, call);
    finding_say_origin(finding);
    finding_note(finding, "bytes", suspect->bytes);
    finding_note(finding, "bytes_per_second", scale(suspect->bytes, SECOND, suspect->exec_ns));
    finding_note(finding, "pinned_bytes_per_second", change.pinned_bytes_per_second);
    append_text(&finding->subject, uploads ? " up" : " down");
    if (uploads && !native_library_of(trace, call))
        advise_on_upload(finding, study, call);
    else if (!advise_on_library(finding, study, call))
        ADVISE(finding, "%s", findings->remedies->pin_download);
    if (!pays) {
        ADVISE(finding, " Here that frees the host but saves nothing, as the GPU stays as busy.");
        saving.wall_ns = 0;
    }
    finding_save(finding, study, saving);
}

static enum edit keep_arrays(const struct change *change, const struct call *call)
{
    return site_place(change->trace, call) == site_place(change->trace, change->call) &&
                   !is_launch(call) && !is_one_time(call)
               ? REMOVE
               : KEEP;
}

/* Numba takes NumPy's arrays for a kernel's arguments, and moves them both ways at each launch. */
static void report_arguments(struct findings *findings, const struct study *study,
                             const struct suspect *suspects, size_t count, const struct call *call)
{
    const struct trace *trace = study->trace;
    struct finding *finding = finding_at(findings, study, call);
    int64_t bytes = finding->count = 0;
    for (const struct suspect *each = suspects; each < suspects + count; each++) {
        if (site_place(trace, each->worst) != site_place(trace, call))
            continue;
        finding->count += each->count;
        finding->time_ns += each->time_ns;
        bytes += each->bytes;
    }
    SAY(finding, "The kernel");
    finding_say_where(finding);
    SAY(finding,
        " is given host arrays, which Numba copies to the GPU and back at each launch: %s copies "
        "of %s in all blocked the host for %s.",
        COUNT(finding->count), units_bytes(bytes).text, TIME(finding->time_ns));
    finding_note(finding, "bytes", bytes);
    ADVISE(finding, "Call cuda.to_device once, pass the device arrays, and copy back only what the "
                    "host needs.");
    finding_save(finding, study,
                 what_if_saving(study, &(struct change){keep_arrays, trace, .call = call}));
}

/* A copy that was meant to be synchronous would have waited for earlier work anyway. */
void find_pageable_copy(struct findings *findings, const struct study *study)
{
    struct suspect *sorted[SORT_COUNT], suspects[FINDINGS_PER_KIND * SORT_COUNT];
    for (enum sort sort = 0; sort < SORT_COUNT; sort++)
        sorted[sort] = suspects_new(study);
    EACH_SPECIAL_CALL(study->trace, call) {
        bool synchronous = call->marks & SYNCHRONOUS;
        if (!(call->tags & TAG_PAGEABLE) || !is_work(call) || !(call->marks & SELECTED) ||
            !has_trait(study->trace, call, UPLOADS | DOWNLOADS) ||
            is_tuning_at(study, call->start_ns) ||
            (is_tiny(call) && (synchronous || call->blocked_ns <= 0)))
            continue;
        struct suspect *suspect = &sorted[sort_of(study->trace, call)][call->place];
        suspect_add(suspect, call, synchronous ? unblocked_ns(call) : or_zero(call->api_ns));
        suspect->bytes += or_zero(call->bytes);
        /* CUPTI times only the transfer, and not the staging that makes such a copy slow. */
        int64_t staged_ns = study->by_cupti || !is_on_gpu(call) ? unblocked_ns(call) : 0;
        suspect->exec_ns += most(is_on_gpu(call) ? call->exec_ns : 0, staged_ns);
    }
    size_t count = suspects_worst(study, sorted, suspects);
    for (size_t i = 0; i < count; i++) {
        const struct call *call = suspects[i].worst;
        if (!is_notable(suspects[i].time_ns, NOTABLE_PERCENT, whole_for(study, call)) ||
            is_of_remaking(findings, study->trace, call) ||
            (is_tiny(call) && findings_cover(findings, study, "frequent_sync", call)))
            continue;
        if (!is_numbas_argument(study, call))
            report(findings, study, &suspects[i]);
        else if (!findings_cover(findings, study, "pageable_copy", call))
            report_arguments(findings, study, suspects, count, call);
    }
}
