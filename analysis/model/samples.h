/* What a call's row means: the one definition of each quantity that the tables and totals sum. */
#ifndef SYNCPROF_MODEL_SAMPLES_H
#define SYNCPROF_MODEL_SAMPLES_H

#include "analysis/model/amount.h"
#include "analysis/reader/row.h"

static inline bool is_launch(const struct row *row)
{
    return row->kind == KIND_KERNEL || row->kind == KIND_GRAPH;
}

static inline bool is_copy(const struct row *row)
{
    return row->kind == KIND_MEMCPY || row->kind == KIND_MEMSET;
}

/* Any call may block, so a wait is known by its measured time as well as by its kind. */
static inline bool is_wait(const struct row *row)
{
    return row->kind == KIND_SYNC || row->blocked_ns > 0;
}

/* Whether a launch or copy put work on the GPU. */
static inline bool did_run(const struct row *row)
{
    return !(row->tags & (TAG_CAPTURED | TAG_FAILED));
}

/* The call's time less its waiting: for a launch, the launch overhead. Where the waiting was not
 * measured, as under sampling, a stall on a full queue may still be in it. */
static inline struct sample overhead_sample(const struct row *row)
{
    if (row->api_ns == UNMEASURED || row->blocked_ns == UNMEASURED)
        return (struct sample){.value = row->api_ns, .weight = 1, .upper_bound = true};
    return exact_sample(row->api_ns - row->blocked_ns);
}

/* A synchronize whose work was not timed waited for at most as long as it took. */
static inline struct sample waiting_sample(const struct row *row)
{
    if (row->blocked_ns != UNMEASURED)
        return exact_sample(row->blocked_ns);
    return (struct sample){.value = row->api_ns, .weight = 1, .upper_bound = true};
}

/* Only GPU times are sampled, so only they carry the row's weight. */
static inline struct sample queue_sample(const struct row *row)
{
    return (struct sample){.value = row->queue_ns, .weight = row->weight};
}

static inline struct sample exec_sample(const struct row *row)
{
    bool upper_bound = row->tags & TAG_UPPER_BOUND;
    return (struct sample){row->exec_ns, row->weight, upper_bound};
}

#endif
