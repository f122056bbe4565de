/* The profiler's second thread, which never calls the driver. It does the writer's file work, with
 * descriptors of its own, and stands in while the driver holds the writer up. */
#ifndef SYNCPROF_KEEPER_H
#define SYNCPROF_KEEPER_H

#include <stdbool.h>

/* The writer's. `stand_in` is called again and again while it is stuck, and may do whatever the
 * writer may, except call the driver or speak. If that returns false, the writer never goes on.
 * Returns 0, or why the thread could not start. */
int keeper_start(bool (*stand_in)(void));
void keeper_stop(void);

/* Runs `job` on the keeper's thread, and waits for it. The writer or its stand-in. */
void keeper_run(void (*job)(void *data), void *data);
bool keeper_is_this_thread(void);

/* The writer, around calls of the driver. Between them it touches nothing that is "writer only". */
void keeper_enter_driver(void);
void keeper_leave_driver(void);

#endif
