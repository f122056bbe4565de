/* One side of a diff: a trace, or a folder of runs. */
#ifndef SYNCPROF_DIFF_SIDE_H
#define SYNCPROF_DIFF_SIDE_H

#include "analysis/diff/ledger.h"
#include "analysis/job/folders.h"
#include "analysis/sketch/trace_cache.h"

enum side_id {
    OLD,
    NEW,
    SIDES
};

/* A side's main loop. Numbers are means over its processes. */
struct loop_facts {
    char *lack;                     /* why it cannot be compared by step; or NULL */
    bool is_found;                  /* in some process */
    double steps, counted, typical; /* all of them, those after warm-up, and those not slow */
    bool is_part;    /* a clock or a crash, and not the program, chose how many steps there are */
    bool runs_ahead; /* the host ends the loop more than a step before the GPU does */
    bool has_slowed; /* for good, in some process */
};

/* Set `path` and `traces`, and zero the rest. */
struct side {
    const char *path;
    struct trace_list traces;
    struct process *processes; /* one for each trace */
    double *own_times_ns;      /* likewise: its steady state, less any waiting for other ranks */
    struct trace_cache *cache; /* for timelines; or NULL */
    bool is_read_last;
    struct ledger ledger;
    struct ledger step_ledger; /* per typical step; of no use if the loop has a `lack` */
    struct loop_facts loop;
    size_t ranks;       /* the most in any run */
    double occurrences; /* of the selected range in a process, on average */
    bool works, untimed;
    bool in_part;          /* some process has no whole occurrence of the range */
    bool lacks_latest_run; /* that was left out, for want of a rank */
    char *straggler;       /* in words; or NULL */
};

static inline bool is_compared(const struct side *side, const struct process *process)
{
    return process->run != UNMEASURED && (process->works || !side->works);
}

/* `per` is the range whose occurrences the steady state is divided by; or NULL. On failure, prints
 * why and gives false. */
bool side_load(struct side *side, const char *per, struct map *warnings);
void side_release(struct side *side);

#endif
