/* Decides which clock reads are the user's, and records those. Any thread, even in a signal handler
 * or an allocator. Nothing here changes errno. */
#ifndef SYNCPROF_WATCH_H
#define SYNCPROF_WATCH_H

#include "preload/base/clock.h"

#include <stdbool.h>

/* Set once, while the library loads. Not atomic: TSan would instrument that. */
extern volatile bool clocks_are_watched;

/* Does nothing unless the settings ask for clocks. Only while the library loads. */
void watch_start(void);

/* The code at `caller` has just read `clock`, at `time_ns` on our own or else UNKNOWN_NS. */
void watch_read(const char *api, clockid_t clock, int64_t time_ns, const void *caller);

/* Around a function of Python's `time` module. */
void watch_enter_python(void);
void watch_leave_python(const char *api);

/* The code at `caller` has looked the driver's resolver up, as cudart does when it starts. */
void watch_note_runtime(const void *caller);

#endif
