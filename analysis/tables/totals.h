/* Sums over all threads and streams. No call's host time is in two of them, start-up aside. */
#ifndef SYNCPROF_TABLES_TOTALS_H
#define SYNCPROF_TABLES_TOTALS_H

#include "analysis/tables/interval.h"
#include "analysis/trace/process.h"

struct totals {
    int64_t calls, steady_launches, first_launches, copies, waits, captured, failed;
    int64_t nodes, node_rows;       /* runs inside graphs, and how many of them were recorded */
    int64_t kernel_runs, copy_runs; /* with the nodes, in place of their launches */
    struct amount wall_ns;          /* of the processes that gave the GPU work, if any did */
    bool has_worker;
    bool cut_short;                   /* so wall_ns is a lower bound */
    bool sampled;                     /* by some process, so GPU times are estimates */
    struct amount launch_overhead_ns; /* without first launches */
    struct amount kernel_exec_ns, copy_exec_ns, waiting_ns;
    struct doubt kernel_doubt, copy_doubt;
    struct amount startup_ns; /* the next two together */
    struct amount setup_ns, first_launch_overhead_ns;
    struct amount profiler_ns, writer_cpu_ns, profiler_gpu_ns;
};

void totals_add_node(struct totals *totals, const struct call *node);
void totals_add_call(struct totals *totals, const struct call *call);
/* False if a sum overflows. */
bool totals_add_process(struct totals *totals, const struct process *process);

#endif
