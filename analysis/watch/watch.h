/* Follows a running job, in bounded time and memory. See docs/reference/watch.md.
 *
 *     listing.c, crew.c     which files there are, whose they are, and which run to watch
 *     tail.c, follower.c    their rows as they come, and whether each process still runs
 *     feed.c, excerpt.c     what is held of the rows, and the small traces that are cut from it
 *     reading.c             what the report's pipeline says of those
 *     watch.c               one update: what to read, and when to study it
 *     words.c               the sentences that screen.c and lines.c share
 */
#ifndef SYNCPROF_WATCH_WATCH_H
#define SYNCPROF_WATCH_WATCH_H

#include "analysis/watch/crew.h"
#include "analysis/watch/reading.h"

/* Set the first four, and zero the rest. Times are since 1970. */
struct watch {
    char *const *operands;
    size_t operand_count;
    int64_t hang_after_ns; /* 0 to go by the steps */
    bool is_once;

    struct crew crew;
    int64_t now_ns;
    enum state state;
    /* All that is found out about one run. */
    struct insight {
        struct reading present, history, hang;
        struct trend_point {
            int64_t time_ns, step_ns;
        } trend[TREND_POINTS]; /* one for each stretch, the oldest first */
        size_t trend_count;
        int64_t step_ns; /* the longest that the excerpts should allow for; or 0 */
        int64_t widened_ns, hang_studied_ns;
        bool has_read, owes_history;
        size_t studied_count;
        uint64_t states_digest;
    } run;
    uint64_t digest; /* of what an update says, but for the time */
};

/* Gives whether there is news. */
bool watch_update(struct watch *watch);
/* How long from now until the next burst is over and written; INT64_MAX if there are no bursts. */
int64_t watch_news_in_ns(const struct watch *watch);
void watch_release(struct watch *watch);

/* If the job is hung or idle, the last of its processes to become so; and otherwise NULL. */
const struct follower *watch_stuck_follower(const struct watch *watch);

#endif
