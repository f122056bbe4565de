/* Gives the program's events and graphs small numbers, which unlike their handles are never
 * reused. The program's threads. */
#ifndef SYNCPROF_PROGRAM_HANDLES_H
#define SYNCPROF_PROGRAM_HANDLES_H

#include "preload/base/handle_table.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct program_event {
    struct handle_entry entry;
    _Atomic uint32_t number;
    /* The writer's: the row that last recorded it, or 0 if we do not know when that completes. */
    uint64_t record_id;
    const struct lane *record_lane;
    uint32_t recorded_as_number;
};

struct program_graph {
    struct handle_entry entry;
    _Atomic uint32_t number;
    atomic_bool launched;
    atomic_bool holds_other_work; /* than kernels, copies and memsets */
};

/* NULL for a NULL handle, or if memory has run out. */
struct program_event *program_event_for(const void *handle);
struct program_graph *program_graph_for(const void *handle);

/* `handle` has just been instantiated from `graph`. This gives it no number. */
void program_graph_examine(const void *handle, void *graph);

void program_event_forget(const void *handle);
void program_graph_forget(const void *handle);

#endif
