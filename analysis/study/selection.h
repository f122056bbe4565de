/* The report's filters. A zeroed selection takes everything. */
#ifndef SYNCPROF_STUDY_SELECTION_H
#define SYNCPROF_STUDY_SELECTION_H

#include <stdbool.h>
#include <stdint.h>

/* What to keep of each call's stack, for a flame graph. */
enum stack_detail {
    NO_STACKS,
    PAGE_STACKS, /* only from traces with context, and no framework's native frames */
    WHOLE_STACKS,
};

struct selection {
    int64_t from_ns, to_ns; /* `to_ns` is 0 for no limit */
    const char *range;      /* a range's whole name, in which * and ? are wildcards */
    const char *name; /* part of a kernel's, function's, site's or origin's name, in any case */
    const char *per;  /* the ranges that are the steps, likewise; NULL to find the loop */
    int64_t first_step, last_step; /* counted from 1; 0 for no limit */
    enum stack_detail stacks;
    bool skip_warmup;
    bool whole_occurrences; /* of `range`: only those that begin after warm-up, and that end */
    bool lists_steps;       /* each with its own split, which takes memory */
    int64_t most_listed;    /* after so many, only slow steps are; 0 for no limit */
    /* Warm-up goes by first launches alone. Where the steps put its end depends on their times,
     * which would be noise in a comparison of runs. */
    bool has_fixed_warmup;
};

static inline bool selects_by_time(const struct selection *selection)
{
    return selection->from_ns || selection->to_ns || selection->skip_warmup ||
           selection->first_step;
}

/* False if no range is asked for. */
bool selects_range(const struct selection *selection, const char *name);
bool selects_name(const struct selection *selection, const char *text);

static inline bool selects_all(const struct selection *selection)
{
    return !selects_by_time(selection) && !selection->range && !selection->name;
}

#endif
