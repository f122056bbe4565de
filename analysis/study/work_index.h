/* The work that has been launched so far, by stream and by device. It says what ran during a wait
 * without a visit to each operation, for awaited.c when many waits share much work. */
#ifndef SYNCPROF_STUDY_WORK_INDEX_H
#define SYNCPROF_STUDY_WORK_INDEX_H

#include "analysis/trace/trace.h"

struct work_index;

/* One lane, or all of its device's. */
struct work_scope {
    uint32_t lane;
    bool whole_device;
};

/* Unless `whole_graphs`, a graph goes by its nodes' names. Only `with_ends` can it tell ends. */
struct work_index *work_index_new(const struct trace *trace, bool whole_graphs, bool with_ends);
void work_index_free(struct work_index *index);

/* It leaves out a lane whose work is out of order, or has a graph with borrowed nodes. */
bool work_index_covers(const struct work_index *index, uint32_t lane);

/* Of a call that is on the GPU, in a lane that is covered. */
void work_index_add(struct work_index *index, const struct call *work);
/* Until it is shown again, the work adds no time. */
void work_index_hide(struct work_index *index, const struct call *work, bool is_hidden);

/* What ran while a call waited. Waiters must come in order. */
int64_t work_index_lane_ns(const struct work_index *index, uint32_t lane,
                           const struct call *waiter);
void work_index_tally(struct work_index *index, struct work_scope scope, const struct call *waiter,
                      struct map *tally);

/* Of the work that ran during the wait, that which ended closest to its end. Gives up to `room` if
 * several are equally close, and for one lane the earliest comes first. */
size_t work_index_enders(const struct work_index *index, struct work_scope scope,
                         const struct call *waiter, const struct call **enders, size_t room);

#endif
