/* Under sampling most work has no GPU times. This gives it those of its timed siblings, and runs it
 * in order on its stream, so that everything after can treat the trace as whole. */
#include "analysis/study/study.h"
#include "analysis/study/thinned.h"

struct average {
    double exec_ns, size;
};

/* A copy's time goes with its bytes, and no copy is quicker than a tiny one. */
static double size_of(const struct call *call)
{
    return is_copy(call) ? (double)most(call->bytes, TINY_COPY_BYTES) : 1;
}

static struct average *averages_by_label(struct study *study, bool *any_untimed, bool *any_missing)
{
    const struct trace *trace = study->trace;
    struct average *averages = allocate_array(trace->labels.count, sizeof *averages);
    EACH_CALL(trace, call) {
        *any_missing |= call->blocked_ns == UNMEASURED || (is_work(call) && !is_on_gpu(call));
        if (is_work(call) && call->exec_ns != UNMEASURED) {
            double weight = call->tags & TAG_THINNED ? TRACE_THINNED_ONE_IN : call->weight;
            averages[call->label].exec_ns += (double)call->exec_ns * weight;
            averages[call->label].size += size_of(call) * weight;
            study->gpu_timed = true;
        } else {
            *any_untimed |= is_work(call);
        }
    }
    return averages;
}

static void guess_wait(struct call *call, int64_t busy_until_ns)
{
    call->blocked_ns = up_to(busy_until_ns - call->start_ns, call->api_ns);
    call->marks |= GUESSED_WAIT;
}

/* For a row that lacks gpu_start_ns. */
static int64_t start_by_queue_ns(const struct call *call, int64_t ready_ns)
{
    if (call->queue_ns > 0)
        return return_ns(call) + least(call->queue_ns, LONGEST_STUDIED_NS);
    if ((call->marks & SYNCHRONOUS) && ready_ns < return_ns(call))
        return most(return_ns(call) - call->exec_ns, call->start_ns);
    return most(ready_ns, return_ns(call)) + ASSUMED_LATENCY_NS;
}

static void guess_durations(struct study *study, bool *any_untimed, bool *any_missing)
{
    struct average *averages = averages_by_label(study, any_untimed, any_missing);
    int64_t end_ns = study->phases.end_ns;
    EACH_CALL(study->trace, call) {
        if (!*any_untimed)
            break;
        const struct average *average = &averages[call->label];
        if (!is_work(call) || call->exec_ns != UNMEASURED || average->size <= 0)
            continue;
        double exec_ns = average->exec_ns / average->size * size_of(call);
        call->exec_ns = exec_ns < (double)end_ns ? (int64_t)exec_ns : end_ns;
        call->gpu_start_ns = UNMEASURED;
        call->marks |= GUESSED_GPU;
    }
    free(averages);
}

/* The preload thins a few launches just to see whether they overlap. */
static bool guesses_matter(const struct trace *trace)
{
    int64_t thinned_ns = 0, all_ns = 0;
    EACH_CALL(trace, call) {
        if (!is_work(call))
            continue;
        bool is_guess = call->marks & GUESSED_GPU;
        if (call->exec_ns == UNMEASURED || (is_guess && !is_thinned_out(call)))
            return true;
        add_capped(&all_ns, call->exec_ns);
        add_capped(&thinned_ns, is_guess ? call->exec_ns : 0);
    }
    return reaches(thinned_ns, THINNED_PERCENT, all_ns);
}

/* Where the legacy stream's work ends, and that of the streams which take turns with it. */
struct turn_ends {
    int64_t legacy_ns, blocking_ns;
};

static bool is_blocking(const struct trace *trace, const struct lane *lane)
{
    return stream_order_of(&trace->resources, lane->stream) == ORDER_BLOCKING;
}

static int64_t turn_ns(const struct trace *trace, const struct lane *lane, struct turn_ends ends)
{
    return lane->stream == 0 ? ends.blocking_ns : is_blocking(trace, lane) ? ends.legacy_ns : 0;
}

void estimate_untimed(struct study *study)
{
    const struct trace *trace = study->trace;
    bool any_untimed = false, any_missing = false;
    guess_durations(study, &any_untimed, &any_missing);
    study->gpu_estimated = study->gpu_timed && any_untimed && guesses_matter(trace);
    study->gpu_timed |= !any_untimed;
    if (!any_missing)
        return;
    struct remainder *remainders = thinned_remainders(trace, study->phases.end_ns);
    int64_t *lane_ends_ns = allocate_array(trace->lanes.count, sizeof *lane_ends_ns);
    /* A device synchronize proves all its lanes idle, without a visit to each. */
    struct {
        const struct call *drained_by;
        int64_t end_ns;
        struct turn_ends turns;
    } *devices = allocate_array(trace->devices.count, sizeof *devices);
    const struct call **lane_tails = allocate_array(trace->lanes.count, sizeof(struct call *));

    EACH_CALL(trace, call) {
        const struct lane *lane = lane_at(trace, call->lane);
        const struct call *drain = devices[lane->device].drained_by;
        int64_t *ready_ns = &lane_ends_ns[call->lane];
        if (drain && lane_tails[call->lane] && lane_tails[call->lane] < drain)
            *ready_ns = least(*ready_ns, return_ns(drain));
        bool whole_device = lane->stream == UNMEASURED;
        bool is_sync = call->kind == KIND_SYNC && did_run(call);

        if (call->blocked_ns == UNMEASURED && is_sync) {
            guess_wait(call, call->api_ns > REAL_SETUP_NS ? return_ns(call) : 0);
        } else if (call->blocked_ns == UNMEASURED && study->gpu_timed) {
            if (is_synchronous_free(trace, call))
                guess_wait(call, devices[lane->device].end_ns);
            else if (is_named_synchronous(trace, call) ||
                     ((call->tags & TAG_PAGEABLE) && *ready_ns <= return_ns(call)))
                guess_wait(call, *ready_ns);
        }
        struct turn_ends *turns = &devices[lane->device].turns;
        int64_t turn_ready_ns = most(*ready_ns, turn_ns(trace, lane, *turns));
        if (remainders && (call->marks & GUESSED_GPU) && is_thinned_out(call))
            thinned_fit(call, remainders[call - trace->calls], turn_ready_ns);
        else if (call->marks & GUESSED_GPU)
            call->gpu_start_ns =
                least(start_by_queue_ns(call, turn_ready_ns), study->phases.end_ns);
        else if (is_work(call) && call->exec_ns != UNMEASURED && call->gpu_start_ns == UNMEASURED)
            call->gpu_start_ns = least(start_by_queue_ns(call, *ready_ns), study->phases.end_ns);

        if (is_on_gpu(call)) {
            *ready_ns = gpu_end_ns(call);
            lane_tails[call->lane] = call;
            if (lane->stream == 0)
                turns->legacy_ns = *ready_ns;
            else if (any_untimed && is_blocking(trace, lane))
                turns->blocking_ns = most(turns->blocking_ns, *ready_ns);
            devices[lane->device].end_ns = most(devices[lane->device].end_ns, *ready_ns);
        } else if (is_sync && !(call->tags & TAG_POLL) && call->record == NONE) {
            *ready_ns = least(*ready_ns, return_ns(call));
            if (whole_device)
                devices[lane->device].drained_by = call;
            if (whole_device || lane->stream == 0)
                *turns = (struct turn_ends){0};
        }
    }
    free(lane_tails);
    free(devices);
    free(lane_ends_ns);
    free(remainders);
}
