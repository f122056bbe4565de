/* Names for the threads of a trace, which records only their ids, by what each is seen to do. */
#ifndef SYNCPROF_TRACE_THREAD_NAMES_H
#define SYNCPROF_TRACE_THREAD_NAMES_H

#include "analysis/trace/trace.h"

struct thread_names {
    struct map roles; /* from a tid to its text */
    int64_t pid;
};

struct thread_names thread_names_find(const struct trace *trace, int64_t pid);
/* "main thread 639", "serve() thread 702", or where nothing shows, "thread 703". The caller frees
 * it. */
char *thread_name(const struct thread_names *names, int64_t tid);
/* The part of that before "thread"; or NULL. */
const char *thread_role(const struct thread_names *names, int64_t tid);
void thread_names_release(struct thread_names *names);

#endif
