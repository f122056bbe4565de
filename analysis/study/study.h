/* One trace, with what is worked out about it once for all tables and findings. */
#ifndef SYNCPROF_STUDY_STUDY_H
#define SYNCPROF_STUDY_STUDY_H

#include "analysis/steps/steps.h"
#include "analysis/study/activities.h"
#include "analysis/study/devices.h"
#include "analysis/study/origins.h"
#include "analysis/study/selection.h"
#include "analysis/study/split.h"
#include "analysis/study/thresholds.h"
#include "analysis/study/toolkit.h"
#include "analysis/study/tunings.h"
#include "analysis/support/order.h"
#include "analysis/support/spans.h"
#include "analysis/trace/thread_names.h"
#include "analysis/trace/trace.h"
#include "analysis/trace/windows.h"

/* A run goes: before CUDA, warm-up, steady state, and what follows the last use of the GPU. */
struct phases {
    int64_t first_call_ns, steady_from_ns, steady_to_ns, end_ns;
    int64_t teardown_ns; /* from here on it only saves what its loop made; or INT64_MAX */
};

/* The steps that the filters leave. Zeroed, there are none. */
struct pace {
    int64_t count, first_index;
    int64_t median_ns, p95_ns; /* of those after warm-up, if there are any */
    int64_t loop_ns;           /* the sum of the same */
    int64_t slow, lost_ns;     /* over their neighbours */
    int64_t warmup, warmup_ns;
    int64_t typical; /* how many are neither warm-up nor slow */
    bool leads;      /* they are most of the work, so the verdict is about them */
};

struct study {
    struct trace *trace;
    const char *path, *gpu; /* the model of its first GPU, or "" */
    const struct selection *selection;
    const struct windows *windows;
    struct toolkit toolkit;
    struct phases phases;
    int64_t from_ns, to_ns; /* the filters leave calls that start in between */
    struct steps steps;
    struct origins origins;
    uint32_t first_step, end_step; /* the part of those that the filters leave */
    struct pace pace;
    struct split *step_splits; /* for that part, if the selection `lists_steps` and none overlap */
    int64_t whole_until_ns;    /* earlier calls all have their rows */
    bool *steady_places;       /* those that still make calls after warm-up */
    bool *selected_ranges;
    bool in_part;        /* none of the next is whole, so they began in warm-up or did not end */
    int64_t occurrences; /* of the selected range, but for those inside another */
    bool is_cut;         /* short, so its last calls lack rows */
    bool lacks_rows;     /* some were dropped, or lost since */
    bool timeless;       /* the times are beyond belief, so the calls are only selected */
    bool gpu_timed;      /* some work was, or there was none */
    bool by_cupti;       /* it was timed by that, to the end */
    bool gpu_estimated;  /* some was not, and is guessed from the rest */

    struct keyed *gpu_order; /* the timed work, by its start on the GPU */
    size_t gpu_order_count;
    int64_t gpu_end_ns;          /* of the last of that */
    struct spans recorded;       /* the whole run, unless it had windows */
    struct spans window;         /* what the filters leave of that, and of its GPU work */
    struct spans inherited_work; /* from before a window; it is part of `gpu_busy` */
    /* A graph has the GPU from its first node to its last, and a collective while it waits: the
     * host is not to blame for that. `devices` says how much of it was work. */
    struct spans gpu_busy, blocked, startup;
    struct device_time *devices; /* one for each of the trace's */
    uint32_t used_devices;
    struct tunings tunings;
    struct spans compiling;              /* in steps after warm-up, and all of those tunings */
    struct spans typical, typical_calls; /* those steps' time, and when the host made their calls */
    struct wall wall;

    int64_t pid;
    struct activities activities;
    struct thread_names thread_names; /* only if the trace has `host` rows */
};

void study_begin(struct study *study, int64_t end_ns);
void study_release(struct study *study);

/* The steps of study_begin, each in a file of its own. */
void estimate_untimed(struct study *study);
void find_activities(struct study *study);
void find_phases(struct study *study);
void select_calls(struct study *study);
void find_pace(struct study *study);
void find_devices(struct study *study);
void split_host_time(struct study *study);
void split_gpu_time(struct study *study);

/* Of the steps from `first` up to `end`, but for `leads`. */
struct pace pace_of(const struct steps *steps, uint32_t first, uint32_t end);

/* For each label, whether --range or --per would take it by that name. The caller frees it. */
bool *labels_of_ranges(const struct trace *trace, const char *name);

/* Where the split puts a call, but for its wait. */
enum part part_of(const struct study *study, const struct call *call);

/* Loops over the steps that the filters leave. */
#define EACH_STEP(study, name)                                                                     \
    for (const struct step *(name) = (study)->end_step ? (study)->steps.list + (study)->first_step \
                                                       : NULL;                                     \
         (name) && (name) < (study)->steps.list + (study)->end_step; (name)++)

/* For a walk along `gpu_order`. */
static inline const struct call *work_at(const struct study *study, size_t index)
{
    const struct call *call = &study->trace->calls[study->gpu_order[index].index];
    fetch_ahead(call);
    return call;
}

/* Counted from 1. */
static inline int64_t step_index(const struct study *study, const struct step *step)
{
    return step - study->steps.list + 1;
}

static inline bool is_listed_step(const struct study *study, const struct step *step)
{
    int64_t limit = study->selection->most_listed;
    return !limit || step->is_slow || step_index(study, step) - study->first_step <= limit;
}

static inline bool is_in_window(const struct study *study, int64_t time_ns)
{
    return !selects_by_time(study->selection) || spans_within(&study->window, time_ns, time_ns + 1);
}

/* False if the recording paused between the two moments. */
static inline bool is_recorded_between(const struct study *study, int64_t from_ns, int64_t to_ns)
{
    return !has_windows(study->windows) || spans_end_at(&study->recorded, from_ns) >= to_ns;
}

/* Of a range, as far as the filters of time leave it. */
static inline int64_t selected_host_ns(const struct study *study, const struct range *range)
{
    return selects_by_time(study->selection)
               ? spans_within(&study->window, range->start_ns, range->start_ns + range->host_ns)
               : range->host_ns;
}

static inline bool is_in_typical_step(const struct study *study, const struct call *call)
{
    return spans_end_at(&study->typical_calls, call->start_ns) > call->start_ns;
}

static inline bool is_compiling_at(const struct study *study, int64_t time_ns)
{
    return study->compiling.count && spans_within(&study->compiling, time_ns, time_ns + 1);
}

static inline bool is_tuning_at(const struct study *study, int64_t time_ns)
{
    return study->tunings.count && spans_within(&study->tunings.spans, time_ns, time_ns + 1);
}

static inline bool is_in_steady_state(const struct study *study, int64_t time_ns)
{
    return time_ns >= study->phases.steady_from_ns && time_ns < study->phases.steady_to_ns;
}

static inline bool is_steady_call(const struct study *study, const struct call *call)
{
    return (call->marks & SELECTED) && !is_one_time(call) &&
           is_in_steady_state(study, call->start_ns);
}

static inline bool is_tiny(const struct call *copy)
{
    return copy->bytes != UNMEASURED && copy->bytes <= TINY_COPY_BYTES;
}

/* Unlike cudaMemcpyAsync followed by a synchronize, which is also marked SYNCHRONOUS. */
static inline bool is_named_synchronous(const struct trace *trace, const struct call *call)
{
    return (call->marks & SYNCHRONOUS) && !has_trait(trace, call, NAMED_ASYNC);
}

static inline bool is_synchronous_free(const struct trace *trace, const struct call *call)
{
    return has_trait(trace, call, FREES) && !has_trait(trace, call, NAMED_ASYNC);
}

/* By what the call is, whether or not it had to. A copy and its synchronize count once. */
static inline bool is_bound_to_wait(const struct trace *trace, const struct call *call)
{
    if (call->kind == KIND_SYNC)
        return !(call->tags & TAG_POLL) && !(call->marks & ENDS_COPY);
    return (call->marks & SYNCHRONOUS) || is_synchronous_free(trace, call) ||
           ((call->tags & TAG_PAGEABLE) && has_trait(trace, call, DOWNLOADS));
}

/* A copy that crosses the bus. One within a device is more like a kernel. */
static inline bool is_transfer(const struct trace *trace, const struct call *call)
{
    return call->kind == KIND_MEMCPY && !has_trait(trace, call, STAYS_ON_DEVICE);
}

#endif
