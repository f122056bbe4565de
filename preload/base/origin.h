/* When and where the library was loaded. Any thread, once noted. */
#ifndef SYNCPROF_ORIGIN_H
#define SYNCPROF_ORIGIN_H

#include "preload/base/tuning.h"

#include <limits.h>
#include <stdint.h>
#include <sys/stat.h>

struct origin {
    int64_t monotonic_ns, wall_ns;
    int pid;
    struct stat standard_error;
    char folder[PATH_MAX]; /* the program may change folder before it first calls CUDA */
    /* Likewise it may write a title over these. Each ends with a NUL, unless it is cut. */
    size_t words_length;
    char words[MAX_COMMAND_BYTES + 1];
};

extern struct origin origin;

/* Only the first call counts. Another library's constructor can call CUDA before ours has run. */
void origin_note(void);

#endif
