/* The ids seen in one trace. They lie close, so each takes about a bit. A zeroed set is empty. */
#ifndef SYNCPROF_AUDIT_ID_SET_H
#define SYNCPROF_AUDIT_ID_SET_H

#include "analysis/support/map.h"

#include <stdbool.h>
#include <stdint.h>

struct id_set {
    struct map pages;
    struct id_page *recent;
};

/* False if the id, which must not be negative, was there already. */
bool id_set_add(struct id_set *set, int64_t id);
void id_set_clear(struct id_set *set);

#endif
