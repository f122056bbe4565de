/* Builds a struct trace from rows, which may come in any order. */
#ifndef SYNCPROF_TRACE_LOAD_H
#define SYNCPROF_TRACE_LOAD_H

#include "analysis/trace/trace.h"

/* Sums over every trace of a report. While these fit in 64 bits, so does any table's total. */
struct load_sums {
    int64_t api_ns, queue_ns, exec_ns, bytes, range_ns;
};

struct loader {
    struct trace *trace;
    struct load_sums *sums;
    struct catalog events;
    UT_string key;
};

void loader_start(struct loader *loader, struct trace *trace, struct load_sums *sums);
/* Takes every row of a known kind. */
bool loader_add(struct loader *loader, const struct row *row, struct problem *problem);
/* `end_ns` is when the trace ends, and with it any range that was never closed. */
bool loader_finish(struct loader *loader, int64_t end_ns, struct problem *problem);
void loader_release(struct loader *loader);

#endif
