/* Picks from a native stack the place that the user would call its site. */
#ifndef SYNCPROF_SOURCES_USERS_FRAME_H
#define SYNCPROF_SOURCES_USERS_FRAME_H

#include "analysis/sources/addr2line.h"

struct resolved_frame {
    const struct address *address;
    const struct address *callee; /* NULL if not known */
};

struct resolved_stack {
    const struct resolved_frame *frames; /* innermost first */
    size_t count;
    bool reads_clock;
};

/* `kernels` holds the trace's mangled kernel names, each as a record of text. NULL if every frame
 * is a library's. */
const struct location *users_location(const struct resolved_stack *stack,
                                      const struct map *kernels);

#endif
