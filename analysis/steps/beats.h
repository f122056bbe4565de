/* The GPU work and waits of a trace as a string of signs, in which a loop is a repetition. */
#ifndef SYNCPROF_STEPS_BEATS_H
#define SYNCPROF_STEPS_BEATS_H

#include "analysis/steps/steps.h"
#include "analysis/steps/tuning.h"

enum sign_trait {
    SIGN_LAUNCH = 1 << 0,
    SIGN_GRAPH = 1 << 1,
    SIGN_BACKWARD = 1 << 2,  /* launched on the caller's behalf by another thread */
    SIGN_OPTIMIZER = 1 << 3, /* the first of an optimizer's kernels in a row */
    SIGN_FEEDS = 1 << 4,     /* uploads a batch */
    SIGN_WAITS = 1 << 5,     /* a synchronize or download */
    SIGN_CALLBACK = 1 << 6,  /* a host function, with which XLA ends each call */
    SIGN_PICKS = 1 << 7,     /* a kernel that chooses a token */
};

/* One kernel, copy or wait at one place. */
struct sign {
    uint32_t label, place, thread;
    unsigned traits;
    bool on_many_threads;
    uint32_t count;
    uint32_t *beats; /* its own, in order */
};

struct beats {
    const struct trace *trace;
    const struct spans *bursts; /* what was recorded, if that cuts steps; or NULL */
    uint32_t count, sign_count;
    uint32_t *calls, *signs; /* of each beat */
    double *weight_before;   /* the time that the earlier beats stand for; one more than `count` */
    struct sign *sign_list;
    uint32_t *by_sign;
    bool by_module; /* the same call in another module has another sign */
    bool by_thread; /* one thread's follow another's, in place of the order of time */
};

void beats_make(struct beats *beats, const struct step_source *source, bool by_module);
/* Drops those of the other threads. Signs keep their numbers, here and in the next. */
void beats_keep_threads(struct beats *beats, const bool *threads);
void beats_sort_by_thread(struct beats *beats);
/* Whether threads run the same code side by side, in a loop of so many turns in all. */
bool beats_are_of_workers(const struct beats *beats, uint32_t turns);
void beats_release(struct beats *beats);

/* In any case. NULL ends the words. */
static inline bool has_any(const char *name, const char *const *words)
{
    while (*words && !strcasestr(name, *words))
        words++;
    return *words;
}

static inline const struct call *beat_call(const struct beats *beats, uint32_t beat)
{
    return &beats->trace->calls[beats->calls[beat]];
}

static inline const struct sign *beat_sign(const struct beats *beats, uint32_t beat)
{
    return &beats->sign_list[beats->signs[beat]];
}

static inline double beats_weight(const struct beats *beats, uint32_t from, uint32_t to)
{
    return beats->weight_before[to] - beats->weight_before[from];
}

/* Whether a pause that cuts steps lies between two beats. */
static inline bool spans_pause(const struct beats *beats, uint32_t from, uint32_t to)
{
    return beats->bursts && spans_start_at(beats->bursts, beat_call(beats, to)->start_ns) >
                                beat_call(beats, from)->start_ns;
}

/* Its frame; or NONE. */
static inline uint32_t module_of_call(const struct trace *trace, const struct call *call)
{
    const struct call_context *context = context_at(&trace->stacks, call->context);
    return context ? context->module : NONE;
}

/* The host's time before a beat that is not the first. */
static inline int64_t gap_before_ns(const struct beats *beats, uint32_t beat)
{
    return beat_call(beats, beat)->start_ns - return_ns(beat_call(beats, beat - 1));
}

#endif
