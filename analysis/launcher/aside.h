/* Folders for traces. Where these fail, they print why. */
#ifndef SYNCPROF_LAUNCHER_ASIDE_H
#define SYNCPROF_LAUNCHER_ASIDE_H

#include <stdbool.h>

/* With any that are missing above it. */
bool make_folder(const char *folder);

/* Moves a file into a folder of this name beside it. If that starts with a dot, no search for
 * traces looks there. One of the same name that is there already is kept. */
bool move_aside(const char *path, const char *folder_name);

#endif
