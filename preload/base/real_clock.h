/* The clock functions that the program would have reached if we did not export their names: libc's,
 * or those of a library preloaded after us. Any thread, even before our constructor has run. */
#ifndef SYNCPROF_REAL_CLOCK_H
#define SYNCPROF_REAL_CLOCK_H

#include <sys/time.h>
#include <time.h>

/* Not atomic: TSan would instrument that. */
extern int (*volatile real_clock_gettime)(clockid_t clock, struct timespec *time);
extern int (*volatile real_gettimeofday)(struct timeval *time, void *zone);

/* Their first use does this, which takes the loader's lock. A signal handler must not be first. */
void real_clock_find(void);

#endif
