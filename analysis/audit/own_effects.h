/* Warns of where the profiler's events changed how the program ran, or were left out lest they. */
#ifndef SYNCPROF_AUDIT_OWN_EFFECTS_H
#define SYNCPROF_AUDIT_OWN_EFFECTS_H

#include "analysis/trace/process.h"

/* Counts of rows. Zeroed, it is empty. */
struct own_effects {
    int64_t serialized, thinned_in_chains, thinned_in_crowds;
};

void own_effects_add(struct own_effects *effects, const struct row *row);
void own_effects_warn(const struct own_effects *effects, const struct process *process,
                      struct map *warnings);

#endif
