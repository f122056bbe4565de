/* Finds libsyncprof.so and arranges for child processes to load it. */
#ifndef SYNCPROF_LAUNCHER_PRELOAD_H
#define SYNCPROF_LAUNCHER_PRELOAD_H

#include <stdbool.h>

/* The real path of this command's own library, for the caller to free. On failure, prints why. */
char *preload_find_library(void);

/* Changes this process's environment, which children inherit. On failure, prints why. */
bool preload_install(void);
/* Whether they then reach the library through a descriptor of this process. */
bool preload_needs_us(void);

#endif
