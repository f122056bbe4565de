/* The work that a stream never finished. Only the first of it can have been running. */
#ifndef SYNCPROF_TIMELINE_BACKLOG_H
#define SYNCPROF_TIMELINE_BACKLOG_H

#include "analysis/timeline/extras.h"

/* Zeroed, it is empty. */
struct backlog {
    const struct call *first;
    int64_t from_ns; /* the earliest that the first can have started */
    int64_t behind;
    unsigned tags;
    bool is_selected, has_arrow;
};

/* Takes each call of the stream in order, with `tags` that say whether it is pending. Gives whether
 * the call's arrow leads to the backlog. */
bool backlog_note(struct backlog *backlog, const struct call *call, unsigned tags,
                  bool is_selected);

static inline bool never_returned(const struct call *call, unsigned tags)
{
    return call->api_ns == UNMEASURED && (tags & (TAG_UNFINISHED | TAG_PENDING));
}

/* Its siblings say nothing of work that hung, so an estimate of that does not count. */
static inline bool has_gpu_times(const struct call *call)
{
    return is_on_gpu(call) && !((call->marks & GUESSED_GPU) && (call->tags & TAG_UNFINISHED));
}

#endif
