/* Streams that take turns, because the legacy stream and blocking ones wait for each other. */
#include "analysis/findings/rules.h"

struct lane_state {
    int64_t ready_ns; /* when its own work and events would let the next begin */
    bool overtakes;   /* it was seen not to wait for the legacy stream, or that for it */
    bool takes_turns;
};

/* The work of one device that ends last, on each side. */
struct sides {
    const struct call *legacy, *blocking;
};

struct turns {
    const struct study *study;
    struct lane_state *lanes;
    int64_t streams; /* that take turns with the legacy one */
};

static bool is_legacy(const struct trace *trace, const struct call *call)
{
    return lane_at(trace, call->lane)->stream == 0;
}

static bool overtakes(const struct call *call, const struct call *earlier)
{
    return earlier && return_ns(earlier) <= call->start_ns &&
           call->gpu_start_ns + UNEXPLAINED_DELAY_NS < gpu_end_ns(earlier);
}

/* Where the trace does not say how a stream was made, only its times can. */
static void find_overtaking(struct turns *turns)
{
    const struct trace *trace = turns->study->trace;
    struct sides *devices = allocate_array(trace->devices.count, sizeof *devices);
    EACH_CALL(trace, call) {
        struct sides *last = &devices[lane_at(trace, call->lane)->device];
        if (!is_on_gpu(call))
            continue;
        if (!is_legacy(trace, call))
            turns->lanes[call->lane].overtakes |= overtakes(call, last->legacy);
        else if (overtakes(call, last->blocking))
            turns->lanes[last->blocking->lane].overtakes = true;
        *(is_legacy(trace, call) ? &last->legacy : &last->blocking) = call;
    }
    free(devices);
}

static bool is_blocking(const struct turns *turns, const struct call *call)
{
    const struct trace *trace = turns->study->trace;
    int64_t stream = lane_at(trace, call->lane)->stream;
    enum stream_order order = stream_order_of(&trace->resources, stream);
    return stream > 0 && (order == ORDER_BLOCKING ||
                          (order == ORDER_UNKNOWN && !turns->lanes[call->lane].overtakes));
}

/* Charges the legacy call for the time that one side was ready but waited for the other. */
static void take_turn(struct turns *turns, struct suspect *suspects, struct sides *last,
                      const struct call *call)
{
    bool on_legacy = is_legacy(turns->study->trace, call);
    const struct call *other = on_legacy ? last->blocking : last->legacy;
    const struct call **own = on_legacy ? &last->legacy : &last->blocking;
    if (!*own || gpu_end_ns(call) > gpu_end_ns(*own))
        *own = call;
    if (!other || overtakes(call, other))
        return;
    const struct call *legacy = on_legacy ? call : other, *blocking = on_legacy ? other : call;
    int64_t held_ns = gpu_end_ns(other) - most(call->start_ns, turns->lanes[call->lane].ready_ns);
    if (held_ns < UNEXPLAINED_DELAY_NS || !is_routine(turns->study, legacy))
        return;
    struct suspect *suspect = &suspects[legacy->place];
    suspect->others += suspect->last != legacy;
    suspect_add(suspect, legacy,
                least(held_ns, LONGEST_STUDIED_NS / turns->study->trace->call_count));
    turns->streams += !turns->lanes[blocking->lane].takes_turns;
    turns->lanes[blocking->lane].takes_turns = true;
}

static void find_turns(struct turns *turns, struct suspect *suspects)
{
    const struct trace *trace = turns->study->trace;
    struct sides *devices = allocate_array(trace->devices.count, sizeof *devices);
    int64_t *records_ns = allocate_array(trace->record_count, sizeof *records_ns);
    EACH_CALL(trace, call) {
        int64_t *ready_ns = &turns->lanes[call->lane].ready_ns;
        if (call->kind == KIND_EVENT && call->record != NONE) {
            if (has_trait(trace, call, RECORDS_EVENT))
                records_ns[call->record] = *ready_ns;
            else if (has_trait(trace, call, WAITS_FOR_EVENT))
                *ready_ns = most(*ready_ns, records_ns[call->record]);
        } else if (is_on_gpu(call)) {
            if (is_legacy(trace, call) || is_blocking(turns, call))
                take_turn(turns, suspects, &devices[lane_at(trace, call->lane)->device], call);
            *ready_ns = gpu_end_ns(call);
        }
    }
    free(records_ns);
    free(devices);
}

/* The share of the GPU that work takes from others. At worst each block has a multiprocessor. */
static double load_of(const struct trace *trace, const struct call *call, bool at_worst)
{
    const struct launch_shape *shape =
        call->kind == KIND_KERNEL ? shape_at(trace, call->shape) : NULL;
    if (!shape || !shape->blocks || !shape->resident_blocks)
        return 1;
    int64_t sharing = least(shape->resident_blocks, most(SATURATING_WARPS / shape->warps, 1));
    int64_t room = shape->gpu.multiprocessors * (at_worst ? 1 : sharing);
    return shape->blocks < room ? (double)shape->blocks / (double)room : 1;
}

/* The events around a copy on the legacy stream can take in its wait for the others. */
static int64_t needs_ns(const struct call *call)
{
    return call->kind == KIND_MEMCPY && is_tiny(call) ? least(call->exec_ns, UNEXPLAINED_DELAY_NS)
                                                      : call->exec_ns;
}

/* A replay lets any work overlap, but the multiprocessors and each way of the bus have a limit. */
static struct saving within_room(const struct study *study, struct saving saving, bool at_worst)
{
    const struct trace *trace = study->trace;
    int64_t(*loads_ns)[3] = allocate_array(trace->devices.count, sizeof *loads_ns), needed_ns = 0;
    EACH_CALL(trace, call) {
        if (!is_timed_work(call) || !(call->marks & SELECTED))
            continue;
        int part = has_trait(trace, call, UPLOADS) + 2 * has_trait(trace, call, DOWNLOADS);
        int64_t *load_ns = &loads_ns[lane_at(trace, call->lane)->device][part];
        add_capped(load_ns, (int64_t)((double)needs_ns(call) * load_of(trace, call, at_worst)));
        needed_ns = most(needed_ns, *load_ns);
    }
    free(loads_ns);
    int64_t limit_ns = up_to(study->wall.whole.gpu_busy_ns - needed_ns, saving.wall_ns);
    return (struct saving){limit_ns, 0, scale(saving.judged_ns, limit_ns, saving.wall_ns),
                           saving.step_ns > 0 ? scale(saving.step_ns, limit_ns, saving.wall_ns)
                                              : saving.step_ns};
}

static enum edit overlap(const struct change *change, const struct call *call)
{
    const struct turns *turns = change->data;
    return is_on_gpu(call) &&
                   (is_legacy(change->trace, call) || turns->lanes[call->lane].takes_turns)
               ? OVERLAP
               : KEEP;
}

/* A replay keeps threads in the order that they had. So where each feeds a stream, the bound is the
 * work of the busiest stream. */
static struct saving best_saving(const struct turns *turns)
{
    const struct study *study = turns->study;
    const struct trace *trace = study->trace;
    int64_t *loads_ns = allocate_array(trace->lanes.count, sizeof *loads_ns), busiest_ns = 0;
    const struct call *first = NULL;
    bool has_threads = false;
    EACH_CALL(trace, call) {
        if (!is_timed_work(call) || !is_routine(study, call) ||
            !is_in_steady_state(study, call->start_ns))
            continue;
        add_capped(&loads_ns[call->lane], needs_ns(call));
        busiest_ns = most(busiest_ns, loads_ns[call->lane]);
        if (turns->lanes[call->lane].takes_turns) {
            first = first ? first : call;
            has_threads |= call->thread != first->thread && call->lane != first->lane;
        }
    }
    free(loads_ns);
    struct saving saving = what_if_saving(study, &(struct change){overlap, trace, .data = turns});
    int64_t bound_ns = study->wall.steady.gpu_busy_ns - busiest_ns;
    return has_threads && study->steps.overlap && bound_ns > saving.wall_ns
               ? (struct saving){bound_ns, 0, bound_ns, UNMEASURED}
               : saving;
}

static const char *remedy_for(const struct study *study, const struct call *call)
{
    switch (study->toolkit.framework) {
    case FRAMEWORK_CUPY:
        return "Make the streams with cupy.cuda.Stream(non_blocking=True), or put that call in a "
               "`with stream:` block.";
    case FRAMEWORK_NUMBA:
        return "Give that call a stream too: kernel[blocks, threads, stream], or stream= on a "
               "copy.";
    case FRAMEWORK_PYTORCH:
        return "Make that call under torch.cuda.stream(), or use torch.cuda.Stream(), which is "
               "non-blocking, for the other work.";
    default:
        return is_launch(call) ? "Launch it on a stream of its own, or create the other streams "
                                 "with cudaStreamNonBlocking."
                               : "Use its Async form on the stream that needs the data, or create "
                                 "the streams with cudaStreamNonBlocking.";
    }
}

static void report(struct findings *findings, const struct turns *turns,
                   const struct suspect *suspects, size_t count)
{
    const struct study *study = turns->study;
    const struct call *call = suspects->worst;
    struct saving best = best_saving(turns);
    struct saving saving = within_room(study, best, false);
    if (!is_notable(saving.wall_ns, NOTABLE_PERCENT, whole_for(study, suspects->last)))
        return;
    struct finding *finding = finding_at(findings, study, call);
    finding->time_ns = saving.wall_ns;
    finding->count = suspects->others;
    const struct label *label = label_at(study->trace, call->label);
    finding_say_name(finding, is_launch(call) ? label_title(label) : label_function(label));
    finding_say_where(finding);
    SAY(finding,
        " runs on the legacy default stream, which waits for every blocking stream and holds each "
        "up. So it took turns with %s other %s %s, and their work did not overlap.",
        COUNT(turns->streams), plural(turns->streams, "stream", "streams"),
        units_times(finding->count).text);
    if (count > 1) {
        char *others = suspects_text(study->trace, suspects + 1, count - 1, FINDINGS_PER_KIND);
        SAY(finding, " The same goes for %s.", others);
        free(others);
    }
    finding_note(finding, "streams", turns->streams);
    const struct native_library *library = native_library_of(study->trace, call);
    if (library && library->stream_setter)
        ADVISE(finding, "%s uses that stream until it is given another: call %s.", library->name,
               library->stream_setter);
    else
        ADVISE(finding, "%s", remedy_for(study, call));
    ADVISE(finding, " Use events to order any work that depends on other work.");
    finding_save_by(finding, study, saving, "If none does, that");
    struct saving worst = within_room(study, best, true);
    if (worst.wall_ns < saving.wall_ns)
        finding_bound(finding, study, worst, saving);
}

static bool may_take_turns(const struct trace *trace)
{
    for (uint32_t i = 0; i < trace->lanes.count; i++) {
        int64_t stream = lane_at(trace, i)->stream;
        if (stream > 0 && stream_order_of(&trace->resources, stream) != ORDER_NON_BLOCKING)
            return true;
    }
    return false;
}

void find_serialized_streams(struct findings *findings, const struct study *study)
{
    if (study->trace->lanes.count < 2 || !may_take_turns(study->trace))
        return;
    struct turns turns = {study, allocate_array(study->trace->lanes.count, sizeof *turns.lanes), 0};
    struct suspect *suspects = suspects_new(study);
    find_overtaking(&turns);
    find_turns(&turns, suspects);
    /* Beside a single stream, a copy or memset is most likely that stream's own data. */
    for (uint32_t place = 0; place < study->trace->places.count; place++)
        if (suspects[place].count && turns.streams == 1 && !is_launch(suspects[place].worst))
            suspects[place].count = 0;
    size_t count = suspects_rank(study, suspects);
    if (count && suspects->others >= RECURRING_COUNT)
        report(findings, &turns, suspects, count);
    free(suspects);
    free(turns.lanes);
}
