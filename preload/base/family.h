/* The processes above this one, as /proc shows them. Any thread. */
#ifndef SYNCPROF_FAMILY_H
#define SYNCPROF_FAMILY_H

#include <stdbool.h>
#include <stdint.h>

/* Together they tell a process from all others since the machine started. */
struct birth {
    int64_t ticks; /* since boot; negative if unknown */
    long pid;
};

struct birth family_own_birth(void);

/* That of the furthest ancestor that was given the library and our name for the trace, as a script
 * is that then runs several programs. With none, our own. */
struct birth family_first_birth(void);

bool family_parent_has_library(void);

#endif
