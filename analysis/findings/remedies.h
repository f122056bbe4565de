/* Remedies, in the words of the framework that the program uses. */
#ifndef SYNCPROF_FINDINGS_REMEDIES_H
#define SYNCPROF_FINDINGS_REMEDIES_H

#include "analysis/study/causes.h"
#include "analysis/trace/trace.h"

/* Each is a sentence, but for `synchronize`. */
struct remedies {
    const char *synchronize;
    const char *batch, *graph;
    const char *keep_on_gpu; /* in place of reading a small value back */
    const char *make_on_gpu; /* in place of uploading one */
    const char *pin_upload, *pin_download;
    const char *keep_memory; /* in place of freeing it */
    const char *hide;        /* host code that keeps the GPU waiting */
    /* For host code inside one line's library call, as seen and as supposed; Python only. */
    const char *cut_dispatch, *cut_unseen_dispatch;
    const char *for_cause[CAUSE_COUNT]; /* NULL where one of the others serves */
    const char *save_aside;
    const char *stop_recompiling;
    /* For a pause of no known cause that only some steps have: before an epoch's first, before an
     * upload, at one line, and at any. */
    const char *keep_loader, *find_slow_batch, *find_pause, *find_interruption;
    const char *cut_history; /* for a backward pass that grows; PyTorch only */
    const char *let_go;      /* of memory */
};

/* For a wait for data, in any framework. All but the last are for PyTorch's DataLoader. */
extern const struct loader_remedies {
    const char *no_workers, *few_workers, *restarts, *first_batch, *slow_batch, *other;
} loader_remedies;

const struct remedies *remedies_for(const struct trace *trace);

#endif
