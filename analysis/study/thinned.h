/* The preload leaves a chain of dependent launches, or many busy streams, untimed where its events
 * would slow them. Such work overlaps, so the times of its timed siblings add up to far more than
 * it took. But each run of it is known to have ended by the next timed operation or synchronize. */
#ifndef SYNCPROF_STUDY_THINNED_H
#define SYNCPROF_STUDY_THINNED_H

#include "analysis/trace/trace.h"

static inline bool is_thinned_out(const struct call *call)
{
    return (call->tags & TAG_THINNED) && is_work(call) &&
           (call->exec_ns == UNMEASURED || (call->marks & GUESSED_GPU));
}

/* What is left of a run, from one of its calls on. */
struct remainder {
    int64_t alone_ns; /* if each ran by itself */
    int64_t deadline_ns;
};

/* One for each call, or NULL if none is thinned out. Each such call's exec_ns must be its time
 * alone. The caller frees them. */
struct remainder *thinned_remainders(const struct trace *trace, int64_t end_ns);

/* Starts it as soon as it can, and gives it no more than its share of the time that is left. */
void thinned_fit(struct call *call, struct remainder remainder, int64_t ready_ns);

#endif
