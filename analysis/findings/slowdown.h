/* What slowdown.c, which says when the step got slower, leaves to slowdown_reasons.c. */
#ifndef SYNCPROF_FINDINGS_SLOWDOWN_H
#define SYNCPROF_FINDINGS_SLOWDOWN_H

#include "analysis/findings/pace_changes.h"
#include "analysis/findings/pauses.h"

/* The part of a step's rise that this process's own work explains. */
#define EVIDENCE_OWN "own_ns"

/* It has no call if nothing explains half of the rise. */
struct contrast contrast_change(const struct study *study, const struct pace_change *change);
void explain_slowdown(struct finding *finding, const struct remedies *remedies,
                      const struct study *study, const struct pace_change *change,
                      const struct contrast *contrast);

#endif
