/* What a group of calls cost on both sides: the columns that the site and range tables share. */
#ifndef SYNCPROF_TABLES_USAGE_H
#define SYNCPROF_TABLES_USAGE_H

#include "analysis/trace/samples.h"

struct usage {
    int64_t calls;
    int64_t operations;    /* launches, copies and memsets that ran */
    int64_t borrowed;      /* those of them from a thread that only borrowed the site or range */
    int64_t nodes;         /* runs of kernels and copies inside graphs */
    int64_t collective_ns; /* the part of the execution that is in those */
    struct amount call_ns, launch_ns, waiting_ns, queue_ns, exec_ns;
};

/* Takes nodes too, which have the execution of an opened launch. */
static inline void usage_add(struct usage *usage, const struct trace *trace,
                             const struct call *call)
{
    if (has_trait(trace, call, COLLECTIVE) && did_run(call))
        usage->collective_ns += or_zero(work_sample(trace, call).value) * call->weight;
    if (call->marks & IN_GRAPH) {
        usage->nodes += call->weight;
        amount_add(&usage->exec_ns, work_sample(trace, call));
        return;
    }
    usage->calls++;
    amount_add(&usage->call_ns, exact_sample(call->api_ns));
    if (is_wait(call))
        amount_add(&usage->waiting_ns, waiting_sample(call));
    if (!is_work(call))
        return;
    usage->operations++;
    usage->borrowed += !!(call->tags & TAG_BORROWED);
    if (is_launch(call))
        amount_add(&usage->launch_ns, overhead_sample(call));
    amount_add(&usage->queue_ns, queue_sample(call));
    if (!is_opened(call))
        amount_add(&usage->exec_ns, work_sample(trace, call));
}

static inline void usage_join(struct usage *usage, const struct usage *other)
{
    usage->calls += other->calls;
    usage->operations += other->operations;
    usage->borrowed += other->borrowed;
    usage->nodes += other->nodes;
    usage->collective_ns += other->collective_ns;
    amount_join(&usage->call_ns, &other->call_ns);
    amount_join(&usage->launch_ns, &other->launch_ns);
    amount_join(&usage->waiting_ns, &other->waiting_ns);
    amount_join(&usage->queue_ns, &other->queue_ns);
    amount_join(&usage->exec_ns, &other->exec_ns);
}

#endif
