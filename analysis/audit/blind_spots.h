/* Why a trace that is whole may still show less than its user expects. */
#ifndef SYNCPROF_AUDIT_BLIND_SPOTS_H
#define SYNCPROF_AUDIT_BLIND_SPOTS_H

#include "analysis/trace/process.h"

/* Zero it to begin. */
struct blind_spots {
    bool work_ran, nvtx_taken;
    char *first_failure; /* as in `cuInit, with error 100`; or NULL */
    int64_t first_failure_id;
};

/* Takes every row of a known kind. */
void blind_spots_add(struct blind_spots *spots, const struct row *row);
void blind_spots_warn(const struct blind_spots *spots, const struct process *process,
                      struct map *warnings);
void blind_spots_release(struct blind_spots *spots);

#endif
