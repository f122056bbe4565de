/* The writer: the profiler's thread that reads events and makes the rows. Any other thread may
 * call, even from a signal handler once it has started, and none is a cancellation point. */
#ifndef SYNCPROF_WRITER_H
#define SYNCPROF_WRITER_H

#include <stdbool.h>
#include <stdint.h>

struct context;

/* Says why on stderr if it fails. */
void writer_start(void);

/* False once it has finished, or could not write. */
bool writer_is_running(void);

/* Waits until every operation issued in `context` by `since_ns` has been timed, but no longer than
 * COLLECT_DEADLINE_NS after that. Returns the time waited if some were still running, else 0. */
int64_t writer_collect(const struct context *context, int64_t since_ns);

/* Has it complete the file, waiting no longer than FINISH_DEADLINE_NS. */
void writer_finish(void);

/* The same for an exec, which may fail. The second takes the trace's end back, and goes on. */
void writer_pause_complete(void);
void writer_resume(void);

#endif
