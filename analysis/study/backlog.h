/* The work that a stream never finished. Only the first of it can have been running. */
#ifndef SYNCPROF_STUDY_BACKLOG_H
#define SYNCPROF_STUDY_BACKLOG_H

#include "analysis/trace/trace.h"

/* Zeroed, it is empty. */
struct backlog {
    const struct call *first;
    int64_t from_ns; /* the earliest that the first can have started */
    int64_t behind;
    bool is_selected, has_arrow;
};

/* Takes each call of the stream in order, the pending ones too. Gives whether the call's arrow
 * leads to the backlog. */
bool backlog_note(struct backlog *backlog, const struct call *call, bool is_selected);

static inline bool is_unfinished(const struct call *call)
{
    return (call->tags & TAG_UNFINISHED) || (call->marks & PENDING);
}

static inline bool never_returned(const struct call *call)
{
    return call->api_ns == UNMEASURED && is_unfinished(call);
}

/* On the host. What never ended lasts `until_ns`. */
static inline int64_t call_end_ns(const struct call *call, int64_t until_ns)
{
    return never_returned(call) ? most(until_ns, call->start_ns) : return_ns(call);
}

static inline int64_t range_end_ns(const struct range *range, int64_t until_ns)
{
    return most(range->start_ns + range->host_ns, range->is_pending ? until_ns : 0);
}

/* Its siblings say nothing of work that hung, so an estimate of that does not count. */
static inline bool has_gpu_times(const struct call *call)
{
    return is_on_gpu(call) && !((call->marks & GUESSED_GPU) && (call->tags & TAG_UNFINISHED));
}

#endif
