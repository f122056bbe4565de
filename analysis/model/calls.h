/* The tables of copies, waits and other calls: each a map of struct calls. */
#ifndef SYNCPROF_MODEL_CALLS_H
#define SYNCPROF_MODEL_CALLS_H

#include "analysis/model/amount.h"
#include "analysis/reader/row.h"
#include "analysis/support/map.h"

/* The calls that have the same kind, function, direction and tags. */
struct calls {
    enum trace_kind kind;
    char *api;
    char *direction; /* of a memcpy in the table of copies; otherwise "" */
    unsigned tags;   /* only those by which the table groups */
    int64_t count;
    int64_t captured, failed; /* in the table of copies these are not part of `count` */
    struct amount bytes, call_ns, blocked_ns, exec_ns;
    uint64_t sort_ns;
};

/* Each gives false if a sum overflows. `key` is scratch space. */
bool calls_add_copy(struct map *copies, const struct row *row, UT_string *key);
bool calls_add_wait(struct map *waits, const struct row *row, UT_string *key);
bool calls_add_other(struct map *others, const struct row *row, UT_string *key);

/* Sorts by time, largest first. */
void calls_finish(struct map *table);
void calls_release(struct map *table);

#endif
