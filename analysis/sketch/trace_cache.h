/* Which traces get a timeline is known only once all have been read, and by then they have left
 * memory. A cache gives them back: it holds those that it must, and reads the others again. */
#ifndef SYNCPROF_SKETCH_TRACE_CACHE_H
#define SYNCPROF_SKETCH_TRACE_CACHE_H

#include "analysis/job/pipeline.h"

/* Zeroed, it is empty. */
struct trace_cache {
    struct map held;
};

/* The last thing to do with a study. If it came from a pipe, or if no trace will be read after it,
 * the cache takes its memory over and leaves it empty. */
void trace_cache_offer(struct trace_cache *cache, const struct process *process,
                       struct study *study, bool is_last);

/* Calls `use` with the study of that process, which can be done once. If its trace can no longer be
 * read, prints why and gives false. */
bool trace_cache_use(struct trace_cache *cache, const struct process *process,
                     const struct selection *selection, study_taker *use, void *context);
bool trace_cache_holds(const struct trace_cache *cache, const struct process *process);
void trace_cache_release(struct trace_cache *cache);

#endif
