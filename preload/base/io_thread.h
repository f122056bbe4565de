/* The profiler's second thread, which never calls the driver. It does the writer's file work, with
 * descriptors of its own, and stands in while the driver holds the writer up. */
#ifndef SYNCPROF_IO_THREAD_H
#define SYNCPROF_IO_THREAD_H

#include <stdbool.h>

/* The writer's. `stand_in` is called again and again while it is stuck, and may do whatever the
 * writer may, except call the driver or speak. If that returns false, the writer never goes on.
 * Returns 0, or why the thread could not start. */
int io_thread_start(bool (*stand_in)(void));
void io_thread_stop(void);

/* Runs `job` on the I/O thread, and waits for it. The writer or its stand-in. */
void io_thread_run(void (*job)(void *data), void *data);
bool io_thread_is_current(void);

/* The writer, around calls of the driver. Between them it touches nothing that is "writer only". */
void watchdog_enter_driver(void);
void watchdog_leave_driver(void);

#endif
