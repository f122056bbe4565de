/* Writes traces as one timeline. See docs/reference/views.md.
 *
 * lineup.c puts the processes in order and on one clock. Each trace is then read and drawn:
 * draw_*.c make slices, tracks.c finds room for them, and chrome_json.c prints them at once. */
#ifndef SYNCPROF_TIMELINE_TIMELINE_H
#define SYNCPROF_TIMELINE_TIMELINE_H

#include "analysis/study/selection.h"

#include <stddef.h>

/* A NULL `output` means stdout. Prints any warnings; or on failure prints why and gives false. */
bool timeline_write(char *const *paths, size_t count, const struct selection *selection,
                    const char *output);

#endif
