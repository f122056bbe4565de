/* The life of a trace: it starts at the first CUDA call, and ends with the process. A process that
 * never calls CUDA gets no file, thread or message. Any thread. */
#ifndef SYNCPROF_SESSION_H
#define SYNCPROF_SESSION_H

#include <stdbool.h>
#include <stdint.h>

/* Starts the trace on the first call. */
bool session_is_recording(void);

/* A call of the driver succeeded, though that gave false. */
void session_note_untraced_success(void);

/* The program's cuInit has succeeded. */
void session_note_driver_started(void);

/* A library that we need to the end has been loaded since. */
void session_collect_before_new_exit_handlers(void);

/* Unlike session_is_recording, these start nothing. */
bool session_has_started(void);
bool session_has_stopped(void);
bool session_was_forked(void);

/* Gives the time, and ends the calling thread's pause or run of queries there. */
int64_t session_mark_edge(void);

/* These suit a signal handler, and the child of a vfork, in which they do nothing. */

/* Whether this very process has a trace. */
bool session_is_ours(void);
/* For an ending that runs no exit handlers. */
void session_end_now(void);
/* Completes the trace. If that returns true and the exec fails, resume it. */
bool session_pause_for_exec(void);
void session_resume(void);

#endif
