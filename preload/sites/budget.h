/* Keeps slow work to a share of a thread's time, after a first burst. All zeros is a full budget.
 */
#ifndef SYNCPROF_BUDGET_H
#define SYNCPROF_BUDGET_H

#include "preload/base/clock.h"

#include <stdbool.h>

struct budget {
    int64_t repaid_at_ns;
};

static inline bool budget_allows(const struct budget *budget, int64_t time_ns, int64_t burst_ns,
                                 int64_t one_part_in)
{
    return budget->repaid_at_ns - time_ns < burst_ns * one_part_in;
}

static inline void budget_spend(struct budget *budget, int64_t time_ns, int64_t spent_ns,
                                int64_t one_part_in)
{
    budget->repaid_at_ns = max_ns(budget->repaid_at_ns, time_ns) + spent_ns * one_part_in;
}

#endif
