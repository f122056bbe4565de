/* Builds a struct trace from rows, which may come in any order. */
#ifndef SYNCPROF_TRACE_LOAD_H
#define SYNCPROF_TRACE_LOAD_H

#include "analysis/trace/launch_cache.h"
#include "analysis/trace/process.h"
#include "analysis/trace/trace.h"

/* Sums over every trace of a report. While these fit in 64 bits, so does any table's total. */
struct load_sums {
    int64_t api_ns, queue_ns, exec_ns, bytes, range_ns;
};

struct loader {
    struct trace *trace;
    struct load_sums *sums;
    struct catalog events;
    struct catalog launches; /* that nodes name, by id */
    struct map pending;      /* of struct pending_call, by id, until a final row has that */
    struct launch_cache cache;
    uint32_t *lengthy, lengthy_count; /* for link_stalls */
    UT_string key;
};

void loader_start(struct loader *loader, struct trace *trace, struct load_sums *sums);
/* Takes every row of a known kind. */
bool loader_add(struct loader *loader, const struct row *row, struct problem *problem);
/* The process must be finished. Its end is that of any range that was never closed. */
bool loader_finish(struct loader *loader, const struct process *process, struct problem *problem);
void loader_release(struct loader *loader);

#endif
