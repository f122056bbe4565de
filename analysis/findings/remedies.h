/* Remedies, in the words of the framework that the program uses. */
#ifndef SYNCPROF_FINDINGS_REMEDIES_H
#define SYNCPROF_FINDINGS_REMEDIES_H

#include "analysis/study/study.h"

/* Each is a sentence, but for `synchronize`. */
struct remedies {
    const char *synchronize;
    bool lacks_events;
    const char *keep_on_gpu; /* in place of reading a small value back */
    const char *make_on_gpu; /* in place of uploading one */
    const char *pin_upload, *pin_download;
    const char *upload_later; /* without waiting for it; may be "" */
    const char *keep_memory;  /* in place of freeing it */
    const char *hide;         /* host code that keeps the GPU waiting */
    const char *cut_dispatch; /* for host code inside one line's library call; Python only */
    const char *for_cause[CAUSE_COUNT]; /* NULL where one of the others serves */
    const char *save_aside;
    const char *stop_recompiling;
    /* For a pause of no known cause that only some steps have: before an epoch's first, before an
     * upload, and at any line. */
    const char *keep_loader, *find_slow_batch, *find_interruption;
    const char *cut_history; /* for a backward pass that grows; PyTorch only */
    const char *let_go;      /* of memory */
};

/* For a wait for data, in any framework. All but the last are for PyTorch's DataLoader. */
extern const struct loader_remedies {
    const char *no_workers, *few_workers, *starts, *restarts, *first_batch, *slow_batch, *receives,
        *other;
} loader_remedies;

const struct remedies *remedies_for(const struct study *study);

#endif
