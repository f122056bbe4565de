/* Our turn as CUPTI's one client: from the first context, until another profiler wants it. */
#ifndef SYNCPROF_CUPTI_CLIENT_H
#define SYNCPROF_CUPTI_CLIENT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The program's threads. */

/* Tries once, and says why if it fails. True for the one call that has made us the client. */
bool client_attach(void);
/* Whether work that is issued now will get records. It never waits for another thread. */
bool client_will_record(void);
/* The number that CUPTI gave the thread's latest launch, copy, memset or update of a graph. */
extern _Thread_local uint32_t latest_correlation;
/* Takes our records, waiting up to COLLECT_DEADLINE_NS for them, and leaves CUPTI as we found it.
 * It may be called at any time, and then also keeps us from attaching. */
void client_step_aside(void);
/* The process is ending, and CUPTI with it: after this we do not call it. */
void client_stop(void);

/* The writer. Each may be held up in the driver. */

enum flush {
    NO_FLUSH, /* CUPTI gives full buffers back when it sees fit */
    WHAT_HAS_FINISHED,
    BY_FORCE, /* the others too, without the times of what has not */
};
/* Asks for buffers, and reads those that are back. */
void client_collect(enum flush flush);
/* Turns tracing off if the window is shut and its records are here, or after client_give_up. */
void client_rest(int64_t settled_ns);

/* Any thread. */

/* CUPTI says nothing of this GPU, so events take over. */
void client_give_up(void);
bool client_has_attached(void);
/* It has, and still collects records. */
bool client_is_ours(void);
/* And asks for new ones. */
bool client_is_active(void);
/* When we stopped asking for records; 0 if we have not. */
extern _Atomic int64_t client_left_ns;

#endif
