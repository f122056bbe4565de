/* Finds libsyncprof.so and arranges for child processes to load it. */
#ifndef SYNCPROF_LAUNCHER_PRELOAD_H
#define SYNCPROF_LAUNCHER_PRELOAD_H

#include <stdbool.h>

/* Changes this process's environment, which children inherit. On failure, prints why. */
bool preload_install(void);

#endif
