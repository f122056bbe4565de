/* The tables of calls, copies and waits: each a map of struct calls. */
#ifndef SYNCPROF_TABLES_CALLS_H
#define SYNCPROF_TABLES_CALLS_H

#include "analysis/study/study.h"
#include "analysis/support/amount.h"

enum calls_table {
    ALL_CALLS,
    COPIES,
    WAITS,
    OTHER_CALLS, /* neither launches, copies nor synchronizes */
    CALLS_TABLES
};

/* The calls that have the same kind, function, direction and tags. */
struct calls {
    enum trace_kind kind;
    char *api;
    char *direction; /* of a memcpy in the table of copies; otherwise "" */
    unsigned tags;   /* only those by which the table groups */
    char *label;     /* all of those, in words */
    int64_t count;
    int64_t captured, failed; /* in the table of copies these are not part of `count` */
    int64_t nodes;            /* copies inside graphs, which have bytes and execution but no call */
    struct amount bytes, call_ns, blocked_ns, exec_ns;
    struct map waited_for; /* a tally, in the table of waits */
    int64_t sort_ns;
};

void calls_add(struct map *const tables[CALLS_TABLES], const struct trace *trace);
/* Adds to the table of waits those that are in no CUDA call, as one row. */
void calls_add_framework_waits(struct map *table, const struct study *study);
/* Sorts by time, largest first. */
void calls_finish(struct map *table);
void calls_release(struct map *table);

#endif
