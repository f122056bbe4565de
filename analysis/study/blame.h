/* Names the operator, module and phase behind most of some calls. */
#ifndef SYNCPROF_STUDY_BLAME_H
#define SYNCPROF_STUDY_BLAME_H

#include "analysis/study/study.h"

/* Zeroed, it has no calls. */
struct blame {
    struct map origins;
    int64_t phases_ns[PHASE_COUNT], total_ns;
};

/* Text is on the heap, and NULL where nothing has enough of the time. Zeroed, it names nothing. */
struct culprit {
    char *operator_name;
    char *module, *class_name; /* the innermost that has, with its like layers folded */
    int64_t module_ns;
    const char *phase; /* never `other` */
};

/* Does nothing if no framework names the study's calls. */
void blame_add(struct blame *blame, const struct study *study, const struct call *call,
               int64_t time_ns);
/* Both must be of one study. */
void blame_merge(struct blame *blame, const struct blame *other);
/* `percent` is over 50. */
struct culprit blame_settle(const struct blame *blame, const struct study *study, int percent);
void blame_release(struct blame *blame);

/* "`aten::mm` in `model.layers.*.mlp` (LlamaMLP), forward"; or "". The caller frees it. */
char *culprit_text(const struct culprit *culprit);
void culprit_release(struct culprit *culprit);

#endif
