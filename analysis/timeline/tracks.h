/* The tracks of one process. Perfetto drops a slice that overlaps part of another on its track, so
 * each track has as many levels as it takes for none to overlap. Zeroed, there are no tracks. */
#ifndef SYNCPROF_TIMELINE_TRACKS_H
#define SYNCPROF_TIMELINE_TRACKS_H

#include "analysis/support/catalog.h"
#include "analysis/trace/thread_names.h"

/* In the order in which they are shown. */
enum track_role {
    TRACK_PHASES,
    TRACK_STEPS,
    TRACK_THREAD_RANGES,
    TRACK_THREAD_CALLS,
    TRACK_THREAD_SPELLS,
    TRACK_GPU_RANGES,
    TRACK_STREAM_WORK,
    TRACK_STREAM_BRANCHES,
    TRACK_STREAM_ESTIMATED,
    TRACK_STREAM_UNSELECTED,
    TRACK_STREAM_UNFINISHED,
};

struct track_key {
    int64_t role;
    int64_t owner;  /* the thread or device; 0 if the role has none */
    int64_t stream; /* likewise */
};

struct tracks {
    struct catalog catalog;
};

/* Takes the first level that is free from `start_ns` on, and gives its number in the file. Slices
 * should come in the order of their starts, or they take more levels than they need. */
int64_t tracks_place(struct tracks *tracks, struct track_key key, int64_t start_ns, int64_t end_ns);

/* Numbers and names every level, from the top of the picture down, and empties it. The same slices
 * in the same order then get those numbers, which `add_level` must give in a row. Before this,
 * the numbers mean nothing. */
void tracks_number(struct tracks *tracks, const struct thread_names *threads,
                   int64_t (*add_level)(void *context, const char *name), void *context);
void tracks_release(struct tracks *tracks);

/* How far a slice keeps others off its level. Perfetto stacks instants up, to a limit. */
static inline int64_t occupied_to_ns(int64_t start_ns, int64_t end_ns)
{
    return end_ns > start_ns ? end_ns : start_ns + 1;
}

#endif
