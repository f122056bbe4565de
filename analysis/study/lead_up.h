/* Whose time the host code before a call is. */
#ifndef SYNCPROF_STUDY_LEAD_UP_H
#define SYNCPROF_STUDY_LEAD_UP_H

#include "analysis/study/gaps.h"

struct lead_up {
    int64_t waiting_ns; /* a framework's own wait for the GPU, which is no host code */
    int64_t phases_ns[PHASE_COUNT];
    /* Of that, the part that was spent within this module, and in the call's own phase. */
    int64_t inside_ns;
    uint32_t module;   /* or NONE */
    bool is_operators; /* so was it within the call's operator */
};

/* For a study whose origins have `roles`. Start-up, and what the filters leave out, is nobody's. */
void lead_up_to(const struct study *study, const struct gap *gap, struct lead_up *lead);

#endif
