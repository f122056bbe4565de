/* The time before a call in which no thread was in any CUDA call. */
#ifndef SYNCPROF_STUDY_GAPS_H
#define SYNCPROF_STUDY_GAPS_H

#include "analysis/study/study.h"

struct gap {
    int64_t from_ns, to_ns;
    int64_t profiler_ns; /* the part that was ours */
    int64_t host_ns;     /* the rest */
    const struct call *previous;
    bool follows_pause; /* in the recording; it then begins where the window opened */
};

/* Give it every call in order. */
struct gap_walk {
    const struct spans *recorded; /* NULL if the whole run was */
    int64_t frontier_ns, owed_ns;
    const struct call *last;
};

static inline struct gap_walk gap_walk_in(const struct study *study)
{
    return (struct gap_walk){.recorded = has_windows(study->windows) ? &study->recorded : NULL};
}

/* A row does not say how much of self_ns came before the call, so the first gap with room has it.
 */
static inline struct gap gap_before(struct gap_walk *walk, const struct call *call)
{
    struct gap gap = {.from_ns = walk->frontier_ns,
                      .to_ns = most(walk->frontier_ns, call->start_ns),
                      .previous = walk->last};
    if (walk->recorded)
        gap.from_ns = most(gap.from_ns, spans_start_at(walk->recorded, call->start_ns));
    gap.follows_pause = gap.from_ns > walk->frontier_ns;
    int64_t self_ns = or_zero(call->self_ns);
    gap.profiler_ns = least(gap.to_ns - gap.from_ns, walk->owed_ns + self_ns);
    gap.host_ns = gap.to_ns - gap.from_ns - gap.profiler_ns;
    walk->owed_ns = least(self_ns, walk->owed_ns + self_ns - gap.profiler_ns);
    if (return_ns(call) >= walk->frontier_ns) {
        walk->frontier_ns = return_ns(call);
        walk->last = call;
    }
    return gap;
}

/* After warm-up, that is a library preparing one line's kernels, or a compiler at work. */
static inline bool gap_is_startup(const struct study *study, const struct gap *gap,
                                  const struct call *call)
{
    if (gap->to_ns <= study->phases.steady_from_ns || gap->from_ns >= study->phases.steady_to_ns)
        return true;
    return is_real_setup(call) && gap->previous &&
           (gap->previous->kind == KIND_SETUP || (gap->previous->tags & TAG_CAPTURED) ||
            gap->previous->place == call->place || has_trait(study->trace, call, LOADS_COMPILED));
}

/* The host code in a gap, as far as it is part of what is selected of the steady state. */
static inline int64_t steady_host_ns(const struct study *study, const struct gap *gap,
                                     const struct call *call)
{
    if (!gap->host_ns || gap_is_startup(study, gap, call))
        return 0;
    return spans_within(&study->window, most(gap->from_ns, study->phases.steady_from_ns),
                        least(gap->from_ns + gap->host_ns, study->phases.steady_to_ns));
}

static inline bool is_dispatch(const struct trace *trace, int64_t host_ns, const struct call *call)
{
    bool native = !trace->python || place_at(trace, call->place)->native;
    return host_ns < (native ? NATIVE_DISPATCH_NS : PYTHON_DISPATCH_NS);
}

#endif
