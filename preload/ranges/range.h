/* One NVTX range. Both of its notes are in it, so a range that could be opened can be closed. */
#ifndef SYNCPROF_RANGE_H
#define SYNCPROF_RANGE_H

#include "preload/buffer/notes.h"
#include "preload/ranges/texts.h"

struct range {
    struct note opened, closed;
    const char *api;
    const struct known_text *domain; /* NULL for the default one */
    struct site *site;
    int64_t self_ns;
    unsigned tags;
    bool holds_window;

    /* The program's threads'. */
    uint64_t ticket;           /* if it was held, for want of a trace; else 0 */
    struct range *pushed_on;   /* the one below it on its domain's stack */
    int level;                 /* on that stack */
    uint32_t starts;           /* how many start/end ranges this item has been */
    _Atomic uint64_t start_id; /* what the program has to end it with; 0 once it has */
    bool thread_exited;        /* which is what closed it */

    /* The writer's. */
    uint64_t id, parent_id;                /* `id` is 0 if it gets no row */
    struct range *open_prev, *open_next;   /* among its thread's open ranges */
    struct range *young_prev, *young_next; /* among ranges that have no pending row yet */

    char name[TEXT_BYTES];
};

#endif
