/* What a diff measures, and the permanent names for it. See docs/reference/diff.md. */
#ifndef SYNCPROF_DIFF_METRICS_H
#define SYNCPROF_DIFF_METRICS_H

#include <stdbool.h>

enum unit {
    UNIT_NS,
    UNIT_COUNT,
    UNIT_BYTES
};

/* Of one kernel, wait, site or the like: sums over a run, or over a step of it. */
enum measure {
    MEASURE_COUNT,
    MEASURE_TIME, /* a range's on the host, or a rank's steady state */
    MEASURE_OWN,  /* a rank's, less its waiting for others */
    MEASURE_HOST, /* the host code before the calls */
    MEASURE_OVERHEAD,
    MEASURE_WAITING,
    MEASURE_QUEUE, /* the one that is a mean */
    MEASURE_EXEC,
    MEASURE_IDLE, /* of the GPU, from a wait's end to the next wait */
    MEASURE_BYTES,
    MEASURE_OVERLAP, /* the execution beside other streams' work */
    /* Those from here on only serve to explain the others. */
    MEASURE_DISPATCH, /* the part of the host code that it takes to make a call */
    MEASURE_HIDDEN,   /* of the rest, the part during which the GPU worked */
    MEASURE_PAGEABLE, /* the part of the bytes */
    MEASURE_QUEUED,   /* how many calls have a queue time */
    MEASURE_INSIDE,   /* of a graph: the execution of its nodes */
    MEASURE_WHOLE,    /* the count with warm-up; or by step, with the slow steps */
    MEASURE_SPREAD,   /* by step: the most calls in a typical step, less the fewest */
    ALL_MEASURES,
    SHOWN_MEASURES = MEASURE_DISPATCH
};

extern const struct measure_info {
    const char *key;   /* permanent, like the next */
    const char *phase; /* when this is what moved */
    const char *words;
    enum unit unit;
} measures[SHOWN_MEASURES];

enum subject {
    SUBJECT_TOTAL,
    SUBJECT_KERNEL,
    SUBJECT_COPY,
    SUBJECT_NODE, /* a kernel or copy inside graphs, whose time those have too */
    SUBJECT_WAIT,
    SUBJECT_CALL,
    SUBJECT_SITE,
    SUBJECT_RANGE,
    SUBJECT_RANK,
    SUBJECT_STRUCTURE, /* made of other changes, and in no ledger */
    SUBJECT_COUNT
};

extern const struct subject_info {
    const char *key;   /* permanent */
    unsigned measures; /* a bit for each that applies */
} subjects[SUBJECT_COUNT];

enum total {
    TOTAL_WALL,
    TOTAL_WARMUP,
    TOTAL_BEFORE_CUDA,
    TOTAL_AFTER_GPU,
    TOTAL_AROUND,
    TOTAL_TEARDOWN,
    TOTAL_STEADY, /* by step: the mean of the typical steps, which its parts add up to */
    TOTAL_STEP,
    TOTAL_HOST,
    TOTAL_LAUNCH,
    TOTAL_WAITING,
    TOTAL_TRANSFERS,
    TOTAL_ALLOCATION,
    TOTAL_PROFILER,
    TOTAL_GPU_BUSY,
    TOTAL_GPU_IDLE,
    TOTAL_LAUNCHES,
    TOTAL_COPIES,
    TOTAL_BYTES,
    TOTAL_WAITS,
    TOTAL_ALLOCATIONS,
    TOTAL_MEAN_STEP,
    TOTAL_SLOW,
    TOTAL_BETWEEN,
    TOTAL_OUTSIDE,
    TOTAL_COUNT
};

/* Which of the two diffs has a total. */
enum scope {
    IN_BOTH,
    IN_SUMS,
    IN_STEPS
};

extern const struct total_info {
    const char *key;   /* permanent */
    const char *words; /* indented as in a table */
    enum measure measure;
    bool is_minor; /* so people see it only if it changed */
    enum scope scope;
} totals[TOTAL_COUNT];

/* Such a total is never divided by steps or occurrences. */
static inline bool is_per_run(enum total total)
{
    return total < TOTAL_STEADY;
}

#endif
