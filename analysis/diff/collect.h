/* Enters one process's trace in a ledger. */
#ifndef SYNCPROF_DIFF_COLLECT_H
#define SYNCPROF_DIFF_COLLECT_H

#include "analysis/diff/ledger.h"
#include "analysis/study/study.h"

struct collector {
    struct ledger *ledger;
    const struct study *study;
    size_t run;
    /* What a figure of warm-up or of the steady state is multiplied by, to be a mean over the
     * run's ranks and, if a range is selected, over its occurrences. */
    double warmup_weight, steady_weight;
};

static inline double weight_in_run(const struct collector *collector, bool warmup)
{
    return warmup ? collector->warmup_weight : collector->steady_weight;
}

/* For what is kept only as a mean over the runs. */
static inline double weight_in_mean(const struct collector *collector, bool warmup)
{
    return weight_in_run(collector, warmup) / (double)collector->ledger->runs;
}

/* The sums of some calls in one trace. */
struct sums {
    double of[ALL_MEASURES];
    bool untimed;
};

/* Gives the time of the steady state. Wall time is left to the caller, who knows all the ranks. */
int64_t collect_times(const struct collector *collector);
/* Kernels, copies, other calls and sites. */
void collect_calls(const struct collector *collector);
void collect_waits(const struct collector *collector);
void collect_ranges(const struct collector *collector);

/* What the ledger calls a wait, and any other call. */
const char *wait_name(const struct trace *trace, const struct call *call);
const char *call_name(const struct label *label);

/* For those that collect. */
void sums_add_call(struct sums *sums, const struct call *call);
void collect_sums(const struct collector *collector, struct entry *entry, const struct sums *sums);
/* Notes the count in the entry of the other stage, too. */
void collect_whole(const struct collector *collector, const struct entry *entry, double count);
/* NULL if the place is not a site. */
struct spot *collect_spot(const struct collector *collector, uint32_t place);

static inline bool is_warmup_call(const struct study *study, const struct call *call)
{
    return is_one_time(call) || !is_in_steady_state(study, call->start_ns);
}

#endif
