/* The place on a timeline that shows a finding, or a cause in a diff. */
#ifndef SYNCPROF_SKETCH_MOMENT_H
#define SYNCPROF_SKETCH_MOMENT_H

#include "analysis/sketch/step_place.h"

/* What to look for in a trace. */
struct cue {
    enum cue_kind {
        CUE_STEADY,  /* the steady state as a whole */
        CUE_WARMUP,  /* all before that */
        CUE_CALL,    /* the one that begins at `start_ns` */
        CUE_STRETCH, /* `length_ns` from `start_ns` */
        CUE_STEP,    /* likewise, which is the time of a step */
        CUE_READING, /* likewise; but if that is in warm-up, its first repeat afterwards */
        CUE_MATCH,   /* a call in mid-run that `matches`, unless nothing is `wanted` */
        CUE_WORK,    /* such a call's work on the GPU */
    } kind;
    int64_t start_ns, length_ns;
    bool (*matches)(const void *wanted, const struct trace *trace, const struct call *call);
    const void *wanted;
    const void *about; /* the finding or cause */
};

struct moment {
    const void *about;
    bool found; /* if not, `mark` is an instant in mid-run */
    struct stretch mark, view;
    uint32_t call;          /* that is marked; or NONE */
    bool on_gpu;            /* it is that call's work that is marked */
    struct step_place step; /* that is marked, if one is */
};

struct moment moment_find(const struct study *study, const struct cue *cue);

#endif
