/* Why the host kept the GPU waiting, as one spell's state and Python stack tell it. */
#ifndef SYNCPROF_STUDY_CAUSES_H
#define SYNCPROF_STUDY_CAUSES_H

#include "analysis/trace/stacks.h"

enum cause {
    CAUSE_UNKNOWN,
    CAUSE_DATA_LOADER,
    CAUSE_GC,
    CAUSE_GIL,
    CAUSE_IO,
    CAUSE_SLEEP,
    CAUSE_LOCK,
    CAUSE_HOST_COMPUTE,
    CAUSE_DESCHEDULED,
    CAUSE_GPU_WAIT,
    CAUSE_COMPILE,
    CAUSE_CAPTURE,
    /* Told by the calls, and not by a spell. */
    CAUSE_AUTOTUNE,
    CAUSE_LAZY_LOAD,
    CAUSE_ALLOCATOR_RETRY,
    CAUSE_COUNT
};

extern const struct cause_words {
    const char *key;     /* permanent; NULL for CAUSE_UNKNOWN */
    const char *deed;    /* "the host ..." */
    const char *awaited; /* "the GPU waits for ..." */
    const char *chore;   /* "... keeps recurring"; only of those that make code ready */
} cause_words[CAUSE_COUNT];

/* What the libraries in a stack show. */
enum clue {
    IN_LOADER = 1 << 0,
    IN_DATALOADER = 1 << 1,    /* PyTorch's */
    LOADS_BATCH = 1 << 2,      /* that itself, having no workers */
    RESTARTS_WORKERS = 1 << 3, /* of that */
    IN_COMPILER = 1 << 4,
    IN_SERIALIZER = 1 << 5,
    SAVES = 1 << 6,       /* in a library's function that is named so */
    IN_CAPTURE = 1 << 11, /* a compiled model's rehearsal for a graph, or its recording */
    AWAITS = 1 << 12,     /* what another thread or process is to deliver */
    RECEIVES = 1 << 13,   /* tensors that another process has ready */
    /* These go by the innermost frame alone. */
    AT_ENGINE = 1 << 7, /* where autograd's threads take over */
    AT_RESULT = 1 << 8, /* where a framework waits for a value of the GPU's */
    AT_STANDARD = 1 << 9,
    AT_FRAMEWORK = 1 << 10,
};
#define CLUE_COUNT 14
#define INNERMOST_CLUES (AT_ENGINE | AT_RESULT | AT_STANDARD | AT_FRAMEWORK)

/* For each frame, the clues of the stack that it is the innermost of. The caller frees it. */
uint16_t *clues_of_frames(const struct stacks *stacks);

/* Never CAUSE_GPU_WAIT, which takes the GPU's times to tell. */
enum cause cause_of(enum host_state state, unsigned clues);

#endif
