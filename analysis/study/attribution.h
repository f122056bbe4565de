/* Names the operator, module and phase behind most of some calls. */
#ifndef SYNCPROF_STUDY_ATTRIBUTION_H
#define SYNCPROF_STUDY_ATTRIBUTION_H

#include "analysis/study/study.h"

/* Zeroed, it has no calls. */
struct charges {
    struct map origins;
    int64_t phases_ns[PHASE_COUNT], total_ns;
};

/* Text is on the heap, and NULL where nothing has enough of the time. Zeroed, it names nothing. */
struct attribution {
    char *operator_name;
    char *module, *class_name; /* the innermost that has, with its like layers folded */
    int64_t module_ns;
    const char *phase; /* never `other` */
};

/* Does nothing if no framework names the study's calls. */
void charges_add(struct charges *charges, const struct study *study, const struct call *call,
                 int64_t time_ns);
/* Both must be of one study. */
void charges_merge(struct charges *charges, const struct charges *other);
/* `percent` is over 50. */
struct attribution attribute(const struct charges *charges, const struct study *study, int percent);
void charges_release(struct charges *charges);

/* "`aten::mm` in `model.layers.*.mlp` (LlamaMLP), forward"; or "". The caller frees it. */
char *attribution_text(const struct attribution *attribution);
static inline bool names_any(const struct attribution *attribution)
{
    return attribution->operator_name || attribution->module || attribution->phase;
}

void attribution_release(struct attribution *attribution);

#endif
