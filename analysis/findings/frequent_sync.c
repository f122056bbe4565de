/* Waits in a loop that drain the GPU, which then idles until the host has launched more. */
#include "analysis/findings/rules.h"

#define SITES_NAMED 4

static bool is_tiny_copy(const struct call *call)
{
    return call->kind == KIND_MEMCPY && is_tiny(call) && !(call->marks & STALLED) &&
           ((call->marks & SYNCHRONOUS) ||
            (call->blocked_ns > 0 && !(call->tags & TAG_QUEUE_FULL)));
}

static bool is_avoidable(const struct call *call)
{
    return is_tiny_copy(call) || is_synchronize(call);
}

/* A wait costs no more than it took, and no more than the GPU idled before the next. */
static void charge(const struct study *study, struct suspect *suspects, const struct call *wait,
                   int64_t wait_ns, int64_t until_ns)
{
    if (!wait)
        return;
    until_ns = least(until_ns, spans_end_at(&study->window, wait->start_ns));
    int64_t idle_ns = or_zero(until_ns - wait->start_ns) -
                      spans_within(&study->gpu_busy, wait->start_ns, until_ns);
    suspect_add(&suspects[wait->place], wait, least(wait_ns, idle_ns));
    suspects[wait->place].call_ns += wait_ns;
    suspects[wait->place].others += idle_ns;
    /* The host must wait before it touches managed memory, which no copy shows. And start-up that
     * recurs is the fault, not the wait that lets it show. */
    suspects[wait->place].needed +=
        may_touch_managed_after(study->trace, wait) || (wait->marks & RELEASES_POOL) ||
        (idle_ns &&
         reaches(spans_within(&study->startup, return_ns(wait), until_ns), BOUND_PERCENT, idle_ns));
    suspects[wait->place].sorts[sort_of(study->trace, wait)]++;
}

static void find_waits(const struct study *study, struct suspect *suspects)
{
    const struct call *wait = NULL;
    int64_t wait_ns = 0;
    bool work_since = false;
    const struct call *copy = NULL, *next = study->trace->calls + study->trace->first_started;
    EACH_SPECIAL_CALL(study->trace, call) {
        work_since |= call > next; /* those between are launches */
        next = call + 1;
        if (call->kind == KIND_MEMCPY && (call->marks & SYNCHRONOUS))
            copy = call;
        if (call->marks & ENDS_COPY) {
            wait_ns +=
                wait && wait == copy && wait->thread == call->thread ? or_zero(call->api_ns) : 0;
        } else if (wait && !work_since && is_tiny_copy(call) && wait->kind == KIND_SYNC &&
                   wait->place == call->place && wait->thread == call->thread) {
            /* One read can be a wait and then its copy. */
            wait_ns += or_zero(call->api_ns);
            wait = call;
        } else if (is_avoidable(call) && is_routine(study, call) && (work_since || is_work(call))) {
            charge(study, suspects, wait, wait_ns, call->start_ns);
            wait = call->start_ns >= study->phases.steady_from_ns ? call : NULL;
            wait_ns = or_zero(call->api_ns);
            work_since = false;
        } else {
            work_since |= is_work(call);
        }
    }
    if (wait)
        charge(study, suspects, wait, wait_ns, wait->start_ns + wait_ns);
}

/* The result is needed in the end, so the last wait stays. */
static enum edit remove_wait(const struct change *change, const struct call *call)
{
    return change->places[call->place] && is_avoidable(call) && call < change->call ? REMOVE : KEEP;
}

static struct saving saving_without(const struct study *study, const struct suspect *suspects,
                                    size_t count)
{
    bool *places = allocate_array(study->trace->places.count, sizeof *places);
    struct change change = {remove_wait, study->trace, places, .call = suspects->last};
    for (size_t i = 0; i < count; i++) {
        places[suspects[i].first->place] = true;
        if (suspects[i].last > change.call)
            change.call = suspects[i].last;
    }
    struct saving saving = what_if_saving(study, &change);
    free(places);
    return saving;
}

/* Removing waits saves more than the idle time, and their copies, only if work then overlaps. */
static bool gains_overlap(const struct study *study, struct saving saving)
{
    const struct split *steady = &study->wall.steady;
    int64_t unused_ns = steady->wall_ns - steady->gpu_busy_ns + steady->gpu_transfers_ns;
    return reaches(saving.wall_ns - unused_ns, NOTABLE_PERCENT, steady->wall_ns);
}

static void advise(struct finding *finding, const struct remedies *remedies,
                   const struct study *study, const struct call *call)
{
    const struct trace *trace = study->trace;
    if (advise_on_library(finding, study, call))
        return;
    if (call->kind == KIND_MEMCPY)
        ADVISE(finding, "%s",
               has_trait(trace, call, UPLOADS) ? remedies->make_on_gpu : remedies->keep_on_gpu);
    else if (call->marks & BEFORE_CLOCK)
        ADVISE(finding, "If it is there for the stopwatch, time the whole loop with one "
                        "synchronize at the end, or use CUDA events.");
    else
        ADVISE(finding, "Work on one stream runs in order without it: synchronize once, after the "
                        "loop.");
}

/* Counts them by sort, unless they are all of one. */
static bool say_sorts(struct finding *finding, const struct suspect *suspect)
{
    static const char *const words[SORT_COUNT][2] = {
        [SORT_UPLOAD] = {"copy to the GPU", "copies to the GPU"},
        [SORT_DOWNLOAD] = {"copy from the GPU", "copies from the GPU"},
        [SORT_OTHER] = {"synchronize", "synchronizes"}};
    int64_t left = suspect->count;
    for (enum sort sort = 0; sort < SORT_COUNT && suspect->sorts[sort] < suspect->count; sort++) {
        int64_t count = suspect->sorts[sort];
        if (count)
            SAY(finding, "%s%s %s",
                left == suspect->count ? ""
                : left == count        ? " and "
                                       : ", ",
                COUNT(count), words[sort][count > 1]);
        left -= count;
    }
    return !left;
}

static void report(struct findings *findings, const struct study *study,
                   const struct suspect *suspects, size_t count, struct saving saving)
{
    const struct trace *trace = study->trace;
    const struct call *call = suspects->worst;
    struct suspect sum = {0};
    for (const struct suspect *each = suspects; each < suspects + count; each++) {
        sum.count += each->count;
        sum.time_ns += each->time_ns;
        sum.call_ns += each->call_ns;
        sum.others += each->others;
    }
    struct finding *finding = finding_at(findings, study, call);
    finding->time_ns = most(sum.time_ns, saving.wall_ns);
    finding->count = sum.count;
    finding_tally_waits(finding, study, call->place, is_avoidable);
    if (count > 1) {
        char *names = suspects_text(trace, suspects, count, SITES_NAMED);
        SAY(finding, "Calls at %s", names);
        free(names);
    } else if (say_sorts(finding, suspects)) {
        finding_say_where(finding);
    } else {
        if (call->kind == KIND_MEMCPY)
            SAY(finding, "A copy of %s %s the GPU", units_bytes(call->bytes).text,
                has_trait(trace, call, UPLOADS) ? "to" : "from");
        else
            SAY(finding, "The synchronize");
        finding_say_where(finding);
    }
    SAY(finding,
        " made the host wait for the GPU %s, %s in all. Each wait emptied the GPU's queue, "
        "and it sat idle for %s before the next.",
        units_times(sum.count).text, TIME(sum.call_ns), TIME(sum.others / sum.count));
    if (gains_overlap(study, saving)) {
        SAY(finding, " The waits also keep its streams from running side by side.");
        findings->told.overlapping_ns = saving.wall_ns;
    }
    finding_trace_back(finding, study, call);
    if (count == 1)
        finding_say_origin(finding);
    finding_note(finding, "waiting_ns", sum.call_ns);
    finding_note(finding, "gpu_idle_ns", sum.others);
    if (count > 1)
        ADVISE(finding, "Removing one only moves the wait to the next, so remove them all. ");
    advise(finding, findings->remedies, study, call);
    finding_save(finding, study, saving);
}

/* Reports the places that pay on their own, unless most of the gain needs them all together. */
static void report_best(struct findings *findings, const struct study *study,
                        const struct suspect *suspects, size_t count, struct saving together)
{
    struct saving alone[FINDINGS_PER_KIND];
    size_t tried = count < FINDINGS_PER_KIND ? count : FINDINGS_PER_KIND;
    int64_t alone_ns = 0;
    for (size_t i = 0; i < tried; i++) {
        alone[i] = count == 1 ? together : saving_without(study, &suspects[i], 1);
        if (!is_notable(alone[i].wall_ns, NOTABLE_PERCENT, working_ns(&study->wall)))
            alone[i].wall_ns = 0;
        alone_ns += alone[i].wall_ns;
    }
    if (!reaches(alone_ns, BOUND_PERCENT, together.wall_ns)) {
        report(findings, study, suspects, count, together);
        return;
    }
    for (size_t i = 0; i < tried; i++)
        if (alone[i].wall_ns)
            report(findings, study, &suspects[i], 1, alone[i]);
}

void find_frequent_sync(struct findings *findings, const struct study *study)
{
    struct suspect *suspects = suspects_new(study);
    find_waits(study, suspects);
    for (uint32_t place = 0; place < study->trace->places.count; place++)
        if (suspects[place].count < LOOP_COUNT ||
            reaches(suspects[place].needed, BOUND_PERCENT, suspects[place].count) ||
            is_of_remaking(findings, study->trace, suspects[place].worst))
            suspects[place].count = 0;
    size_t count = suspects_rank(study, suspects);
    struct saving together = count ? saving_without(study, suspects, count) : (struct saving){0};
    /* The legacy stream would still keep them apart. */
    if (gains_overlap(study, together) && findings_saving_ns(findings, "serialized_streams"))
        together.wall_ns = 0;
    if (is_notable(together.wall_ns, NOTABLE_PERCENT, working_ns(&study->wall))) {
        findings->trace_gains.overlap_ns =
            most(findings->trace_gains.overlap_ns, together.judged_ns);
        report_best(findings, study, suspects, count, together);
    }
    free(suspects);
}
