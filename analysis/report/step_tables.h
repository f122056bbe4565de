/* The steps of one process, the loops around and inside them, and what came between them. */
#ifndef SYNCPROF_REPORT_STEP_TABLES_H
#define SYNCPROF_REPORT_STEP_TABLES_H

#include "analysis/report/burst_table.h"

/* Permanent. */
extern const char *const stage_names[STAGE_COUNT];

/* A step, or an interlude. */
struct step_row {
    char *label;
    const char *stage, *path, *job, *host;
    int64_t rank, pid, unix_ns, burst;
    int64_t index; /* an interlude has that of the step before it */
    int64_t start_ns, time_ns, gpu_busy_ns, graph_gaps_ns, launches;
    int64_t exposed_ns, peer_wait_ns, last_rank;
    int64_t parts_ns[PART_COUNT]; /* UNMEASURED if threads take steps side by side */
    bool is_slow;
};

struct loop_row {
    const char *level;
    int64_t count, median_ns;
    int64_t turns; /* in a median turn of the loop around it; or UNMEASURED */
};

/* Zeroed, they are empty. */
struct step_tables {
    const struct process *process;
    struct map steps;      /* of struct step_row, if the selection `lists_steps` */
    struct map interludes; /* likewise, but always */
    struct burst_table bursts;
    struct map loops;   /* of struct loop_row, the outermost first */
    struct level round; /* the steps in one, and its time; zero if there are none */
    struct stage_total {
        int64_t count, time_ns;
    } between[STAGE_COUNT];
    /* For each run of steps, the longest if one is slow or warm-up, and otherwise the median. */
    int64_t chart_ns[CHART_COLUMNS];
    size_t chart_columns;
};

/* Keeps those of the lowest rank that has any, and tells whether that is this one so far. */
bool step_tables_offer(struct step_tables *tables, const struct process *process,
                       const struct study *study);
void step_tables_release(struct step_tables *tables);

#endif
