/* A row for each burst of one process, and the chart of their steps' times. */
#ifndef SYNCPROF_REPORT_BURST_TABLE_H
#define SYNCPROF_REPORT_BURST_TABLE_H

#include "analysis/study/bursts.h"
#include "analysis/trace/process.h"

/* As many as fit beside the figures on the first screen. */
#define CHART_COLUMNS 48

struct burst_row {
    char *label;
    const char *job, *host, *path;
    int64_t index, rank, start_ns, unix_ns, time_ns;
    int64_t steps, slow_steps;
    int64_t first_step, median_ns, p95_ns, launches; /* UNMEASURED if it has no step */
    int64_t gpu_busy_per_mille;
    bool is_estimated;
};

/* Zeroed, it is empty. */
struct burst_table {
    struct map rows;
    bool are_stretches;
    char *from, *to; /* when the first and the last began, for people */
    const char *zone;
    int64_t least_ns, most_ns; /* of their medians; 0 if none has a step */
    /* For each run of bursts, the median of their medians; 0 if none has a step. */
    int64_t chart_ns[CHART_COLUMNS];
    size_t chart_columns;
};

void burst_table_fill(struct burst_table *table, const struct process *process,
                      const struct study *study, const struct bursts *bursts);
void burst_table_release(struct burst_table *table);

#endif
