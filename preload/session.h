/* The life of a trace: it starts at the first CUDA call, and ends with the process. A process that
 * never calls CUDA gets no file, thread or message. */
#ifndef SYNCPROF_SESSION_H
#define SYNCPROF_SESSION_H

#include <stdbool.h>

/* Starts the trace on the first call. Any thread. */
bool session_is_recording(void);

/* The program's cuInit has succeeded. */
void session_note_driver_started(void);

#endif
