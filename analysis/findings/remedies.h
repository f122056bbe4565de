/* Remedies, in the words of the framework that the program uses. */
#ifndef SYNCPROF_FINDINGS_REMEDIES_H
#define SYNCPROF_FINDINGS_REMEDIES_H

#include "analysis/trace/trace.h"

/* Each is a sentence, but for `synchronize`. */
struct remedies {
    const char *synchronize;
    const char *batch, *graph;
    const char *keep_on_gpu; /* in place of reading a small value back */
    const char *make_on_gpu; /* in place of uploading one */
    const char *pin_upload, *pin_download;
    const char *keep_memory; /* in place of freeing it */
    const char *prefetch;
    const char *cut_dispatch; /* for host code inside one line's library call; Python only */
    const char *stop_recompiling;
    /* For a pause that only some steps have: before an epoch's first, before an upload, at one
     * line, and at any. */
    const char *keep_loader, *find_slow_batch, *find_pause, *find_interruption;
    const char *cut_history; /* for a backward pass that grows; PyTorch only */
    const char *let_go;      /* of memory */
};

const struct remedies *remedies_for(const struct trace *trace);

#endif
