/* Everything that a report says, computed in one pass over one or more traces. */
#ifndef SYNCPROF_MODEL_PROFILE_H
#define SYNCPROF_MODEL_PROFILE_H

#include "analysis/model/calls.h"
#include "analysis/model/kernels.h"
#include "analysis/model/process.h"
#include "analysis/model/totals.h"
#include "analysis/model/warnings.h"

struct profile {
    struct process *processes; /* one for each trace, in the order given */
    size_t process_count;
    struct totals totals;
    struct map kernels;                    /* of struct kernel */
    struct map copies, waits, other_calls; /* of struct calls */
    struct map warnings;                   /* of struct warning */
};

/* Sums the traces. If one cannot be read, prints why and gives NULL. */
struct profile *profile_load(char *const *paths, size_t count);
void profile_free(struct profile *profile);

#endif
