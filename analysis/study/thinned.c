#include "analysis/study/thinned.h"

struct run {
    struct remainder remainder;
    const struct call *drain; /* the device's synchronize that it has taken account of */
};

static void end_by(struct run *run, int64_t deadline_ns)
{
    run->remainder = (struct remainder){0, least(run->remainder.deadline_ns, deadline_ns)};
}

/* A run of queries may have ended before the work did. */
static bool proves_idle(const struct call *call)
{
    return call->kind == KIND_SYNC && did_run(call) && !(call->tags & TAG_POLL) &&
           call->record == NONE && call->api_ns != UNMEASURED;
}

struct remainder *thinned_remainders(const struct trace *trace, int64_t end_ns)
{
    bool has_any = false;
    EACH_SPECIAL_CALL(trace, call)
        has_any |= is_thinned_out(call);
    if (!has_any)
        return NULL;
    struct remainder *remainders = allocate_array(trace->call_count, sizeof *remainders);
    struct run *runs = allocate_array(trace->lanes.count, sizeof *runs);
    const struct call **drains = allocate_array(trace->devices.count, sizeof(struct call *));
    for (uint32_t i = 0; i < trace->lanes.count; i++)
        runs[i].remainder.deadline_ns = end_ns;
    for (size_t i = trace->call_count; i-- > 0;) {
        const struct call *call = &trace->calls[i];
        const struct lane *lane = lane_at(trace, call->lane);
        struct run *run = &runs[call->lane];
        if (run->drain != drains[lane->device])
            end_by(run, return_ns(run->drain = drains[lane->device]));
        if (is_thinned_out(call)) {
            add_capped(&run->remainder.alone_ns, or_zero(call->exec_ns));
            remainders[i] = run->remainder;
        } else if (proves_idle(call) && lane->stream == UNMEASURED) {
            drains[lane->device] = call;
        } else if (proves_idle(call)) {
            end_by(run, return_ns(call));
        } else if (call->gpu_start_ns != UNMEASURED) {
            end_by(run, call->gpu_start_ns);
        }
    }
    free(drains);
    free(runs);
    return remainders;
}

void thinned_fit(struct call *call, struct remainder remainder, int64_t ready_ns)
{
    call->gpu_start_ns =
        most(least(most(ready_ns, return_ns(call)), remainder.deadline_ns), call->start_ns);
    int64_t left_ns = or_zero(remainder.deadline_ns - call->gpu_start_ns);
    if (left_ns < remainder.alone_ns)
        call->exec_ns = least(scale(call->exec_ns, left_ns, remainder.alone_ns), left_ns);
}
