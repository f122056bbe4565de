/* The folder that `run --repeat` fills. Where these fail, they print why. */
#ifndef SYNCPROF_LAUNCHER_REPEATS_H
#define SYNCPROF_LAUNCHER_REPEATS_H

#include <stdbool.h>
#include <stddef.h>

/* Makes the folder if need be. Gives the number of its next run, or 0 on failure. Unless runs are
 * to be appended, it must hold no trace: old runs among new ones would pass for noise. */
unsigned long repeats_prepare(const char *folder, bool append);

/* The SYNCPROF_OUTPUT of one run. The caller frees it. */
char *repeats_pattern(const char *folder, unsigned long number);

/* Moves the traces of a run that went wrong to where a diff does not look. */
void repeats_set_aside(const char *folder, char *const *paths, size_t count);

#endif
