/* Matches each collective across the ranks of a job, which says how long each rank waited in it.
 * Memory grows with the collectives, but not with the ranks that take part in each. Zeroed, it is
 * empty. See docs/reference/ranks.md. */
#ifndef SYNCPROF_JOB_MATCHING_H
#define SYNCPROF_JOB_MATCHING_H

#include "analysis/job/alignment.h"
#include "analysis/trace/collectives.h"
#include "analysis/trace/process.h"

/* One device of one process. */
struct party {
    const struct process *process;
    int64_t device;
    int64_t last_seq; /* that it launched; or UNMEASURED */
};

/* The series of all the ranks of one communicator. */
struct channel {
    struct beats beats; /* on the clock of its first party. Their index is a match */
    struct party *parties;
    uint32_t party_count;
    int64_t ranks;           /* that it should have; or UNMEASURED */
    int64_t sharers;         /* of its parties, how many may run on the first one's GPU */
    int64_t mismatch_seq;    /* the first at which its ranks differ; or INT64_MAX */
    struct channel *earlier; /* of its family */
};

/* One collective, over its ranks. They leave it together, so the last to come is in it least. */
struct match {
    const struct channel *channel;
    int64_t bytes, least_ns, second_ns, most_ns, sum_ns;
    int64_t end_ns;                 /* on the channel's first party, by its host's clock; or 0 */
    struct collective_total *total; /* that has counted it; or NULL */
    uint32_t launched, timed;       /* by how many */
    uint32_t last;                  /* of the channel's parties */
    uint32_t step;                  /* of the job; or NONE */
    uint8_t kind;
};

struct matching {
    struct match *matches;
    uint32_t match_count;
    struct map families; /* the latest channel of each */
    struct map links;    /* from a process's series to its matches */
    int64_t parties;     /* processes that communicate */
    int64_t ranks;       /* that their launcher started */
};

void matching_add(struct matching *matching, const struct process *process,
                  const struct collectives *all);
/* Once all are added: sets `match`, `wait_ns` and `is_whole` in those of any one of them. */
void matching_apply(const struct matching *matching, const struct process *process,
                    struct collectives *all);
void matching_release(struct matching *matching);

/* NULL if it was not added. */
const struct channel *channel_of(const struct matching *matching, const struct process *process,
                                 uint32_t series);

/* Whether the traces of some ranks that it should have are missing. */
bool lacks_ranks(const struct matching *matching, const struct channel *channel);

/* Whether two ranks' collectives of one `seq` cannot be the same. */
bool are_at_odds(enum collective_kind kind, int64_t bytes, const struct collective *other);

#endif
