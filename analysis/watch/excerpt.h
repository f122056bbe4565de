/* Cuts traces out of a feed, which the report's pipeline takes as recordings with windows: one of
 * the present, one of a hang, and one of earlier stretches, in which to find a slowdown. */
#ifndef SYNCPROF_WATCH_EXCERPT_H
#define SYNCPROF_WATCH_EXCERPT_H

#include "analysis/watch/feed.h"
#include "analysis/watch/tuning.h"

#include <stdio.h>

/* The calls that began in it. Zeroed, there are none. */
struct extent {
    int64_t from_ns, to_ns;
    int64_t burst_ns;   /* when the burst that it is of began; or UNMEASURED */
    int64_t rows;       /* that its window has had so far, if that has closed */
    bool is_whole;      /* it is all of the trace so far */
    bool is_unfinished; /* its burst goes on, and is too young to stand for the job */
};

/* The latest work that has ended, or the latest burst of it. `step_ns` is 0 if it is not known, and
 * INT64_MAX to take all that is held. */
struct extent excerpt_present(const struct feed *feed, int64_t step_ns);

struct kept_stretch {
    struct extent extent;
    char *text;
    size_t bytes;
    bool is_pinned;
};

/* Zeroed, it is empty. */
struct history {
    struct kept_stretch stretches[MOST_STRETCHES + 1];
    size_t count;
    int64_t passed_ns; /* what began before this has been offered */
};

/* Whether the feed has moved on so far that history_add should come before more rows do. */
bool history_is_due(const struct history *history, const struct feed *feed);
/* Keeps the present's end if it is due, or is a burst that has more rows now. */
enum addition {
    ADDED_NOTHING,
    ADDED_AGAIN,
    ADDED_NEW
} history_add(struct history *history, const struct feed *feed, const struct extent *present,
              int64_t step_ns);
/* Holds on to the stretches around a slowdown's start and its end, and lets go of those that were
 * held so. Either may be UNMEASURED. */
void history_pin(struct history *history, int64_t from_ns, int64_t to_ns);
void history_release(struct history *history);

/* The first two are cut short unless the process has ended. Only a hang has pending calls, since
 * any job has some while it runs, and it lasts until `now_ns`. The present comes after the last few
 * bursts that ended by `context_until_ns`, which are for a filter to leave out. */
void excerpt_write_present(FILE *out, const struct feed *feed, const struct history *history,
                           const struct extent *present, int64_t context_until_ns);
void excerpt_write_hang(FILE *out, const struct feed *feed, const struct extent *present,
                        int64_t now_ns);
void excerpt_write_history(FILE *out, const struct feed *feed, const struct history *history,
                           const struct extent *present);

#endif
