/* What one trace says about the process that wrote it, mostly in its meta rows. */
#ifndef SYNCPROF_TRACE_PROCESS_H
#define SYNCPROF_TRACE_PROCESS_H

#include "analysis/input/row.h"
#include "analysis/support/amount.h"
#include "analysis/support/map.h"
#include "analysis/trace/windows.h"

struct gpu {
    int64_t device;
    char *name;
};

/* What the trace does not say is NULL or UNMEASURED. */
struct process {
    char *path;
    char *command, *host, *job, *family, *launch, *rank, *driver, *version;
    char *write_error; /* why the file could not be written to its end */
    char *hang;        /* see audit_describe_hang */
    char *profiler;    /* that recorded it, if another did; it may then begin and end in mid-run */
    char *timing;      /* the timer that was asked for */
    char *cupti;       /* which one gave the GPU times; NULL if events did */
    char *no_cupti;    /* why it could not be had */
    struct windows windows;
    struct map gpus; /* of struct gpu, by device */
    int64_t pid, sample, dropped_rows, dropped_timings, writer_cpu_ns, gpu_cost_ns;
    int64_t dropped_ranges, dropped_clock_reads;
    int64_t cupti_until_ns, dropped_records, unmatched_records;
    int64_t connections, busy_streams, sites, clocks, context, idle, launch_blocking;
    int64_t rank_number, ranks;
    /* By its largest communicator. They replace those if it `goes_by_comm`: see job/runs.h. */
    char *comm;
    int64_t comm_rank, comm_ranks, comm_device;
    bool goes_by_comm;
    int64_t origin_ns; /* since 1970 */
    int64_t run;       /* see job/runs.h */
    bool works;        /* it gave the GPU work */
    bool auto_sample;  /* then `sample` is UNMEASURED */
    bool complete;     /* it has its `end` row */
    int64_t wall_ns;   /* from that row, or else the latest time in the trace */
    int64_t self_ns;   /* from its meta row, or else the sum over the calls */

    int64_t latest_ns;
    struct amount calls_self_ns;
};

static inline const char *why_rows_were_dropped(const struct process *process)
{
    return process->write_error ? "the file could not be written"
                                : "the profiler's buffers were full";
}

/* Whether events gave any of its GPU times. */
static inline bool used_events(const struct process *process)
{
    return (!process->cupti && !process->profiler) || process->cupti_until_ns != UNMEASURED;
}

/* The time that stands for the whole run: of a block, until its work had ended. */
static inline int64_t lifetime_from_ns(const struct process *process)
{
    return is_block(&process->windows) ? process->windows.openings.times_ns[0] : 0;
}

static inline int64_t lifetime_ns(const struct process *process)
{
    if (!is_block(&process->windows))
        return process->wall_ns;
    return most(process->windows.recorded_ns,
                or_zero(or_zero(process->latest_ns) - lifetime_from_ns(process)));
}

/* Whether it has a row for every call since its start. */
static inline bool is_recorded_whole(const struct process *process)
{
    return !has_windows(&process->windows) && process->dropped_rows <= 0 && !process->profiler;
}

/* "rank 3", or failing that its pid or its path. The caller frees it. */
char *process_name(const struct process *process);

/* "syncprof run --timing cupti -- ./app", which the caller frees. NULL if this run asked for CUPTI
 * already, whether or not it got it. */
char *cupti_command(const struct process *process);

void process_init(struct process *process, const char *path);
/* Forgets what it has read, but not its path and its place in a job. */
void process_restart(struct process *process);
void process_go_by_comm(struct process *process);

/* Takes every row of a known kind. */
bool process_add(struct process *process, const struct row *row, struct problem *problem);
/* Does that from its file: to the end, or only until it is known which run it is of. */
bool process_read(struct process *process, bool to_end, struct problem *problem);
/* Or far enough to have met its first communicators. */
void process_read_communicators(struct process *process);
void process_finish(struct process *process);
void process_release(struct process *process);

#endif
