/* An output that is written while later traces may yet be refused. Until then, what its file held
 * is kept. Zeroed, it is not open. */
#ifndef SYNCPROF_TIMELINE_DRAFT_H
#define SYNCPROF_TIMELINE_DRAFT_H

#include <stdbool.h>
#include <stdio.h>

struct draft {
    FILE *out;
    const char *path; /* NULL for stdout */
    bool is_apart;    /* `out` is a file with no name */
};

/* Unless it `may_be_discarded`, it is the output itself. On failure, these two print why. */
bool draft_open(struct draft *draft, const char *path, bool may_be_discarded);
bool draft_publish(struct draft *draft);
void draft_discard(struct draft *draft);

#endif
