/* What a timeline needs of a trace's rows, and a struct trace does not keep. Zeroed, it is empty.
 */
#ifndef SYNCPROF_TIMELINE_EXTRAS_H
#define SYNCPROF_TIMELINE_EXTRAS_H

#include "analysis/study/thresholds.h"
#include "analysis/trace/load.h"
#include "analysis/trace/process.h"

/* Beside the trace's own tags. */
enum timeline_tag {
    TAG_PENDING = 1 << TAG_COUNT,         /* it has no final row */
    TAG_ESTIMATED = 1 << (TAG_COUNT + 1), /* its times are not all measured */
    TAG_CLIPPED = 1 << (TAG_COUNT + 2),   /* by a filter of time */
};
#define TIMELINE_TAG_NAMES "pending", "estimated", "clipped"

struct range_row {
    int64_t line, tid;
    unsigned tags;
};

struct extras {
    int64_t *tids;    /* by thread */
    int64_t *devices; /* by lane */
    struct range_row *range_rows;
    uint32_t thread_count, lane_count, range_row_count;
    /* Of struct call: those with only a pending row, by their start once finished. `api_ns` is
     * UNMEASURED if one had not returned. */
    struct map pending;
    int64_t end_ns; /* how long what never ended is known to have lasted */
};

/* Whether its times leave room for the arithmetic. */
static inline bool is_drawable(const struct process *process)
{
    return most(process->latest_ns, process->wall_ns) <= LONGEST_STUDIED_NS;
}

/* Takes each row of a known kind, just after the loader has. */
bool extras_add(struct extras *extras, const struct row *row, struct loader *loader,
                struct problem *problem);
void extras_finish(struct extras *extras, const struct process *process, const struct trace *trace);
const struct range_row *extras_of_range(const struct extras *extras, const struct range *range);
void extras_release(struct extras *extras);

#endif
