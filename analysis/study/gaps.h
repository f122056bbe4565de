/* The time before a call in which no thread was in any CUDA call. */
#ifndef SYNCPROF_STUDY_GAPS_H
#define SYNCPROF_STUDY_GAPS_H

#include "analysis/study/study.h"

/* Each is moved on from the last, so it holds the state of a walk too. */
struct gap {
    const struct call *previous, *call;
    int64_t from_ns, to_ns;
    int64_t profiler_ns; /* the part that was ours */
    int64_t host_ns;     /* the rest, with any wait of a framework's own */
    bool follows_pause;  /* in the recording; it then begins where the window opened */

    const struct spans *recorded; /* NULL to take the whole run as recorded */
    const struct call *last;      /* to return, so far */
    int64_t frontier_ns, owed_ns;
};

static inline struct gap gaps_of(const struct study *study)
{
    return (struct gap){.recorded = has_windows(study->windows) ? &study->recorded : NULL};
}

/* A row does not say how much of self_ns came before the call, so the first gap with room has it.
 */
static inline void gap_move_to(struct gap *gap, const struct call *call)
{
    gap->previous = gap->last;
    gap->call = call;
    gap->from_ns = gap->frontier_ns;
    gap->to_ns = most(gap->frontier_ns, call->start_ns);
    if (gap->recorded)
        gap->from_ns = most(gap->from_ns, spans_start_at(gap->recorded, call->start_ns));
    gap->follows_pause = gap->from_ns > gap->frontier_ns;
    int64_t self_ns = or_zero(call->self_ns);
    gap->profiler_ns = least(gap->to_ns - gap->from_ns, gap->owed_ns + self_ns);
    gap->host_ns = gap->to_ns - gap->from_ns - gap->profiler_ns;
    gap->owed_ns = least(self_ns, gap->owed_ns + self_ns - gap->profiler_ns);
    if (return_ns(call) >= gap->frontier_ns) {
        gap->frontier_ns = return_ns(call);
        gap->last = call;
    }
}

static inline bool gap_advance(struct gap *gap, const struct trace *trace)
{
    const struct call *call =
        gap->call ? next_call(gap->call) : trace->calls + trace->first_started;
    if (call >= trace->calls + trace->call_count)
        return false;
    gap_move_to(gap, call);
    return true;
}

/* Loops over the gap before each call that has a start, in order. */
#define EACH_GAP(study, name)                                                                      \
    for (struct gap name = gaps_of(study); gap_advance(&(name), (study)->trace);)

/* Whether it is a library preparing one line's kernels, or a compiler at work. */
static inline bool gap_prepares_code(const struct study *study, const struct gap *gap)
{
    const struct call *call = gap->call;
    if (study->compiling.count && spans_within(&study->compiling, gap->from_ns, gap->to_ns))
        return true;
    if (!is_real_setup(call) || !gap->previous)
        return false;
    /* Without sites, one run of an operator stands for one line. */
    const struct call_context *context = context_at(&study->trace->stacks, call->context);
    return (context && context->is_again) || gap->previous->kind == KIND_SETUP ||
           (gap->previous->tags & TAG_CAPTURED) ||
           site_place(study->trace, gap->previous) == site_place(study->trace, call) ||
           has_trait(study->trace, call, LOADS_COMPILED);
}

static inline bool gap_is_startup(const struct study *study, const struct gap *gap)
{
    return gap->to_ns <= study->phases.steady_from_ns ||
           gap->from_ns >= study->phases.steady_to_ns || gap_prepares_code(study, gap);
}

/* The time in `spans` between two moments of a gap, less a framework's waits for the GPU. */
static inline int64_t host_code_within(const struct study *study, const struct spans *spans,
                                       int64_t from_ns, int64_t to_ns)
{
    const struct spans *waits = &study->activities.gpu_waits;
    int64_t host_ns = spans_within(spans, from_ns, to_ns);
    while (waits->count && (from_ns = spans_start_after(waits, from_ns)) < to_ns) {
        int64_t until_ns = least(spans_end_at(waits, from_ns), to_ns);
        host_ns -= spans_within(spans, from_ns, until_ns);
        from_ns = until_ns;
    }
    return host_ns;
}

/* The GPU's idle time in a framework's waits for it, between two moments. */
static inline int64_t idle_in_waits_ns(const struct study *study, int64_t from_ns, int64_t to_ns)
{
    const struct spans *waits = &study->activities.gpu_waits;
    return waits->count ? gpu_idle_within(study, waits, from_ns, to_ns) : 0;
}

/* The host code in a gap, as far as it is part of what is selected of the steady state. */
static inline int64_t steady_host_ns(const struct study *study, const struct gap *gap)
{
    if (!gap->host_ns || gap_is_startup(study, gap))
        return 0;
    return host_code_within(study, &study->window, most(gap->from_ns, study->phases.steady_from_ns),
                            least(gap->from_ns + gap->host_ns, study->phases.steady_to_ns));
}

/* Whether that much host time in the gap is only the cost of making its call. */
static inline bool is_dispatch(const struct trace *trace, const struct gap *gap, int64_t host_ns)
{
    bool native = !trace->python || place_at(trace, gap->call->place)->native;
    return host_ns < (native ? NATIVE_DISPATCH_NS : PYTHON_DISPATCH_NS);
}

#endif
