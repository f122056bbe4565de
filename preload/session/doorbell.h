/* Lets a process that is about to kill a recorded one have its rows written first. Python's pools
 * end their workers that way, and a handler for the signal would change the program.
 *
 * The bell is an abstract socket named after the pid. To ring is to connect, and the answer is that
 * the connection closes. */
#ifndef SYNCPROF_DOORBELL_H
#define SYNCPROF_DOORBELL_H

#include <stdbool.h>
#include <sys/types.h>

/* Waits for the answer, but no longer than DOORBELL_DEADLINE_NS, and not at all if the process is
 * not recorded. Any thread, even in a signal handler. */
void doorbell_ring(pid_t pid);

/* The writer or its stand-in, once the file is open. */
void doorbell_install(void);
bool doorbell_has_rung(void);
void doorbell_answer(void);

#endif
