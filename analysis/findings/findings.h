/* What cost the program time or misled its author, and what to do: a map of struct finding. */
#ifndef SYNCPROF_FINDINGS_FINDINGS_H
#define SYNCPROF_FINDINGS_FINDINGS_H

#include "analysis/findings/preparations.h"
#include "analysis/job/job.h"
#include "analysis/study/attribution.h"
#include "analysis/tables/model.h"

#define MAX_EVIDENCE 10

/* Findings are ranked by this, and then by time. */
enum tier {
    TIER_WRONG_RESULT = -2, /* the program may compute the wrong thing */
    TIER_WHOLE_JOB,         /* the others are mostly its effects */
    TIER_USUAL,
    TIER_TRADE_OFF, /* the remedy has a price that the trace cannot weigh */
    TIER_NO_FAULT,  /* it only explains a figure */
};

/* Text that does not apply is "". */
struct finding {
    const char *kind;
    const char *path; /* of its trace; NULL if it is about them all */
    char *subject;    /* what makes it the same finding in another process */
    char *site, *function, *range;
    char *library_line; /* that made its calls on the site's behalf; or NULL */
    struct attribution attribution;
    char *message, *remedy;
    size_t brief_length; /* of the message's opening, if the verdict is to repeat that */
    char *call_site; /* if `site` is where a pause was spent, that of the call after it; or NULL */
    const char *cause; /* NULL unless the trace shows it */
    enum tier tier;
    bool yields;     /* to any other that can save time: it is paid once, or is their effect */
    bool is_of_step; /* as a whole, so it is the same in another process whatever its subject */
    bool is_of_gap;  /* a slowdown in the host's own code, whose time a host_gap would count too */
    int64_t rank_ns;
    int64_t time_ns;
    int64_t saving_ns;      /* UNMEASURED if the remedy is not about speed */
    int64_t step_saving_ns; /* the same in a typical step; UNMEASURED too if there is none */
    int64_t count, processes;
    int64_t start_ns;  /* of its worst moment */
    int64_t length_ns; /* of that; UNMEASURED if it is the call that begins then */
    struct evidence {
        const char *key; /* NULL after the last */
        int64_t value;
    } evidence[MAX_EVIDENCE];
    struct map waited_for; /* a tally */
};

/* Zeroed, it is empty. */
struct findings {
    struct map list;
    size_t added;
    const struct remedies *remedies;
    struct finding *first_of_trace; /* or NULL */
    const char *kind;               /* of the rule that is running */
    /* For the verdict: the most that not waiting, or fewer launches, would save. */
    struct gains {
        int64_t overlap_ns, launching_ns;
    } gains, trace_gains;              /* summed over the traces, and in this one */
    struct finding *exposure;          /* the one exposed_communication of all traces; or NULL */
    int64_t exposed_wait_ns;           /* the part of its time that waited for other ranks */
    bool by_torch;                     /* some trace is torch.profiler's */
    bool awaits_workers;               /* some loop keeps waiting for a DataLoader's */
    bool has_hidden_communication;     /* on some rank, so that there is none */
    int64_t recurring_ns[CAUSE_COUNT]; /* start-up that was found not to be paid only once */
    int64_t recompiling_ns;            /* that which made steps slow */
    /* Of this trace; and of the first that launches, for the rules that come after the traces. Only
     * its times and causes may be used then. */
    struct preparations preparations, first_preparations;
    int64_t warmed_ns; /* when that one had first launched the kernels of half of its launches */
    /* A step at each end of the first loop that keeps getting slower; or 0. */
    struct growth {
        int64_t first_ns, last_ns;
    } growth;
    /* What the rules so far have found in this trace, for those after them. */
    struct told {
        bool launches_creep, launches_block, has_frequent_alloc, reloads;
        int64_t overlapping_ns; /* what streams would gain side by side, but for the waits */
        const struct native_library *remade; /* whose plans or handles keep being made; or NULL */
        int64_t *stalled_ns;                 /* in each step, if a finding tells of that; or NULL */
        unsigned recurring_causes;           /* as bits */
        int64_t slowdown_ns;                 /* the most that a step gained in one */
    } told;
};

static inline int64_t all_recurring_ns(const struct findings *findings)
{
    int64_t sum_ns = 0;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        sum_ns += findings->recurring_ns[cause];
    return sum_ns;
}

void findings_add_trace(struct findings *findings, const struct study *study);
/* Adds those that go by the finished tables, and ranks them all. */
void findings_finish(struct findings *findings, const struct model *model, const struct job *job);
/* Drops those that do not mention what the filter of names asks for. */
void findings_narrow(struct findings *findings, const struct selection *selection);
void findings_release(struct findings *findings);

#endif
