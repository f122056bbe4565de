/* Synchronizes that had nothing to wait for, or that only took a wait from the call after them. */
#include "analysis/findings/rules.h"

static bool is_explicit(const struct call *call)
{
    return call->kind == KIND_SYNC && did_run(call) && !(call->tags & TAG_POLL) &&
           !(call->marks & ENDS_COPY);
}

/* Nobody can remove one that a library makes for itself. */
static bool is_users(const struct trace *trace, const struct call *call)
{
    const struct place *place = place_at(trace, call->place);
    if (call->range != NONE &&
        (label_at(trace, trace->ranges[call->range].label)->traits & LIBRARY_RANGE))
        return false;
    const struct frame *entry = entry_frame(trace, call);
    if (entry && !strcasestr(entry->name, "sync") && !strcasestr(entry->name, "wait") &&
        !strstr(entry->name, "block_until"))
        return false;
    return place->cell ? !place->source.in_library : !trace->has_sites;
}

static enum edit remove_sync(const struct change *change, const struct call *call)
{
    return call->place == change->call->place && is_explicit(call) ? REMOVE : KEEP;
}

static enum edit remove_idle_sync(const struct change *change, const struct call *call)
{
    return call->blocked_ns == 0 ? remove_sync(change, call) : KEEP;
}

/* Which streams have had work since they were last waited for. */
struct unwaited {
    const struct call **lane_work; /* NULL once waited for */
    struct unwaited_device {
        const struct call *drained_by;
        int64_t lanes;
    } * devices;
};

/* Gives whether the call is a wait that earlier ones had made needless. The legacy stream, and an
 * event, may stand for any stream. */
static bool note_call(struct unwaited *unwaited, const struct trace *trace, const struct call *call)
{
    const struct lane *lane = lane_at(trace, call->lane);
    struct unwaited_device *device = &unwaited->devices[lane->device];
    const struct call **work = &unwaited->lane_work[call->lane];
    bool lane_has_work = *work && (!device->drained_by || *work > device->drained_by);
    bool needless = !device->lanes || (lane->stream > 0 && !lane_has_work);
    if (is_synchronize(call) && lane->stream == UNMEASURED && call->record == NONE) {
        *device = (struct unwaited_device){call, 0};
    } else if (is_synchronize(call) || (call->marks & SYNCHRONOUS)) {
        device->lanes -= lane_has_work;
        *work = NULL;
    } else if (is_work(call) || call->kind == KIND_OTHER ||
               has_trait(trace, call, WAITS_FOR_EVENT)) {
        device->lanes += !lane_has_work;
        *work = call;
    }
    return needless;
}

/* One that finds short work already over was still needed. One before a clock read is good form. */
static void find_idle(const struct study *study, struct suspect *suspects)
{
    const struct trace *trace = study->trace;
    struct unwaited unwaited = {allocate_array(trace->lanes.count, sizeof(struct call *)),
                                allocate_array(trace->devices.count, sizeof *unwaited.devices)};
    EACH_CALL(trace, call) {
        bool needless = note_call(&unwaited, trace, call);
        if (!is_explicit(call) || !is_routine(study, call) || !is_users(trace, call))
            continue;
        suspects[call->place].others++;
        if (needless && call->blocked_ns == 0 && !(call->marks & BEFORE_CLOCK))
            suspect_add(&suspects[call->place], call, or_zero(call->api_ns));
    }
    free(unwaited.lane_work);
    free(unwaited.devices);
}

static void report_idle(struct findings *findings, const struct study *study,
                        const struct suspect *suspect)
{
    struct finding *finding = finding_at(findings, study, suspect->worst);
    finding->time_ns = suspect->time_ns;
    finding->count = suspect->count;
    SAY(finding, "The synchronize");
    finding_say_where(finding);
    SAY(finding,
        " had nothing to wait for %s: the GPU had just been waited for. It took %s in all.",
        units_times(suspect->count).text, TIME(suspect->time_ns));
    finding_trace_back(finding, study, suspect->worst);
    finding_say_origin(finding);
    ADVISE(finding, "Remove it.");
    finding_save(finding, study,
                 what_if_saving(study, &(struct change){remove_idle_sync, .call = suspect->first}));
}

/* `others` counts the times that the copy after it was inside a stopwatch of its own. */
static void find_moved(const struct study *study, struct suspect *suspects)
{
    const struct trace *trace = study->trace;
    struct {
        const struct call *previous, *moved;
    } *threads = allocate_array(trace->threads.count, sizeof *threads);
    const struct call *slowest =
        NULL; /* on another stream, the copy might not have waited for it */
    EACH_CALL(trace, call) {
        const struct call *sync = threads[call->thread].previous;
        const struct call **moved = &threads[call->thread].moved;
        threads[call->thread].previous = call;
        if (!(call->marks & ENDS_COPY))
            *moved = NULL;
        if (sync && is_explicit(sync) && sync->blocked_ns > 0 && (sync->marks & SELECTED) &&
            (call->marks & SYNCHRONOUS) && did_run(call) &&
            (!slowest || slowest->lane == call->lane)) {
            suspect_add(&suspects[sync->place], sync, waited_ns(sync));
            *moved = sync;
        }
        if (*moved && ((*moved)->marks & call->marks & BEFORE_CLOCK))
            suspects[(*moved)->place].others++;
        if (is_on_gpu(call) && (!slowest || gpu_end_ns(call) > gpu_end_ns(slowest)))
            slowest = call;
    }
    free(threads);
}

static void report_moved(struct findings *findings, const struct study *study,
                         const struct suspect *suspect)
{
    const struct call *sync = suspect->worst, *copy = sync + 1;
    while (copy->thread != sync->thread)
        copy++;
    struct saving saving = what_if_saving(study, &(struct change){remove_sync, .call = sync});
    if (saving.wall_ns == UNMEASURED ||
        reaches(saving.wall_ns, NO_SAVING_PERCENT, suspect->time_ns))
        return;
    struct finding *finding = finding_at(findings, study, sync);
    finding->time_ns = suspect->time_ns;
    finding->count = suspect->count;
    finding_tally_waits(finding, study, sync->place, is_explicit);
    SAY(finding, "The synchronize");
    finding_say_where(finding);
    SAY(finding, " waited %s", TIME(suspect->time_ns / suspect->count));
    finding_say_mean(finding);
    SAY(finding, " for ");
    finding_say_awaited(finding);
    const char *site = site_of(study->trace, copy->place);
    SAY(finding, ". It only moved that wait: the copy after it%s%s would have waited as long.",
        *site ? " at " : "", site);
    finding_trace_back(finding, study, sync);
    finding_say_origin(finding);
    ADVISE(finding, "The GPU was doing necessary work, so removing it saves nothing. Keep it if a "
                    "stopwatch should charge that work to the code that launched it.");
    finding->saving_ns = 0;
}

static bool has_explicit(const struct trace *trace)
{
    EACH_SPECIAL_CALL(trace, call)
        if (is_explicit(call))
            return true;
    return false;
}

void find_needless_sync(struct findings *findings, const struct study *study)
{
    if (!has_explicit(study->trace))
        return;
    struct suspect *suspects = suspects_new(study);
    find_idle(study, suspects);
    size_t count = suspects_rank(study, suspects);
    for (size_t i = 0; i < count && i < FINDINGS_PER_KIND; i++)
        if (suspects[i].count >= LOOP_COUNT &&
            !native_library_of(study->trace, suspects[i].worst) &&
            !is_of_thrust(study->trace, suspects[i].worst) &&
            reaches(suspects[i].count, NEEDLESS_PERCENT, suspects[i].others))
            report_idle(findings, study, &suspects[i]);
    free(suspects);

    /* Once, before the result is fetched, it is how every CUDA program ends. */
    suspects = suspects_new(study);
    find_moved(study, suspects);
    count = suspects_rank(study, suspects);
    for (size_t i = 0; i < count && i < FINDINGS_PER_KIND; i++) {
        const struct call *sync = suspects[i].worst;
        if ((suspects[i].count > 1 || suspects[i].others) &&
            is_notable(suspects[i].time_ns, NOTABLE_PERCENT, whole_for(study, sync)) &&
            !findings_cover(findings, study, "frequent_sync", sync) &&
            !findings_saving_ns(findings, "serialized_streams"))
            report_moved(findings, study, &suspects[i]);
    }
    free(suspects);
}
