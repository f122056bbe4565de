/* What the kernel says of another thread of this process. The sampler only, since it opens files.
 */
#ifndef SYNCPROF_TASK_H
#define SYNCPROF_TASK_H

#include "format/trace.h"

#include <stdbool.h>
#include <stdint.h>

struct task {
    int tid;
    int system_call, status, schedule, traffic; /* descriptors, or -1 */
};

/* Sums since it began; 0 where the kernel keeps none. */
struct task_counts {
    int64_t queued_ns; /* ready to run, with no CPU to run on */
    int64_t user_ns;   /* outside the kernel, to within a few milliseconds */
    int64_t bytes, transfers;
};

/* False with no /proc, or with that of another PID namespace. */
bool tasks_can_be_seen(void);

void task_open(struct task *task, int tid);
void task_close(struct task *task);

/* HOST_STATE_COUNT if it cannot be told. For HOST_LOCK, gives the futex's address, or 0. */
enum host_state task_state(const struct task *task, uintptr_t *futex);
struct task_counts task_count(const struct task *task);

#endif
