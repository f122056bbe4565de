/* Which part of the run the environment asks to have recorded. Any thread, once read. */
#ifndef SYNCPROF_PLAN_H
#define SYNCPROF_PLAN_H

#include "format/settings.h"

struct plan {
    struct trigger trigger;
    int64_t delay_ns, duration_ns, every_ns, max_bytes, keep_bytes; /* 0 if not set */
    char window[LONGEST_TRIGGER + 1]; /* the trigger as it was given */
};

extern struct plan plan;

/* Only the first call counts. It is silent, since a range can open in a process with no CUDA. */
void plan_read(void);
/* One line on stderr for each bad value. */
void plan_complain(void);

static inline bool plan_has_window(void)
{
    return plan.trigger.kind != TRIGGER_NONE || plan.delay_ns || plan.duration_ns;
}

#endif
