/* A set of files, in which two paths to one file count as the same. A zeroed set is empty. */
#ifndef SYNCPROF_SUPPORT_FILES_H
#define SYNCPROF_SUPPORT_FILES_H

#include "analysis/support/map.h"

#include <stdbool.h>

struct file_set {
    struct map identities;
};

/* Adds a file, and gives false if it was there already. A path to nothing is never there. */
bool file_set_add(struct file_set *set, const char *path);
void file_set_clear(struct file_set *set);

#endif
