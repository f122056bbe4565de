/* The processes of a job side by side, and the one that holds up the rest. Zeroed, it is empty. */
#ifndef SYNCPROF_JOB_JOB_H
#define SYNCPROF_JOB_JOB_H

#include "analysis/job/meetings.h"

/* One process. Its times, other than wall_ns, are of its steady state. */
struct member {
    const struct process *process;
    char *name, *label; /* "rank 3", and that with its host and state */
    const char *host, *path, *role, *state;
    int64_t rank, pid, run, wall_ns, steady_ns, parts_ns[PART_COUNT], gpu_busy_ns, launches;
    bool is_peer;       /* it stands for its rank */
    int64_t peers_ns;   /* spent waiting for other ranks; UNMEASURED if they are not compared */
    int64_t own_ns;     /* the rest */
    int64_t compute_ns; /* of gpu_busy_ns, outside collectives */
    struct gap_total gaps[GAPS_KEPT];
};

/* Something on which members spend time. */
struct cost {
    enum cost_kind {
        COST_HOST_CODE,
        COST_EXECUTION,
        COST_CALLS
    } kind;
    char *name, *site;
    int64_t sum_ns, most_ns;
    const struct member *most_in;
};

struct straggler {
    const struct member *member; /* NULL if there is none */
    int64_t excess_ns;           /* over the median of the others */
    const struct cost *cost;     /* where it loses most; NULL if no one place stands out */
    char *message;
};

struct job {
    bool alone;         /* set it if there will be only one member, to spare the comparing */
    struct map members; /* of struct member */
    size_t workers;     /* the members that gave the GPU work */
    size_t peers;
    bool has_ranks; /* that tell its peers apart */
    struct map costs, pauses;
    struct straggler straggler;
};

/* The process must outlive the job. */
const struct member *job_add(struct job *job, const struct process *process,
                             const struct study *study);
/* Drops side processes, and sorts the rest, slowest first. Only those of one run are compared. */
void job_finish(struct job *job, bool is_one_run);
void job_release(struct job *job);

/* A step of job_finish. */
struct straggler straggler_find(const struct job *job);

#endif
