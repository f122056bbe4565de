/* The GPU's idle time in any stretches of a trace, summed by its cause and line. */
#ifndef SYNCPROF_STUDY_BLAME_H
#define SYNCPROF_STUDY_BLAME_H

#include "analysis/study/study.h"

/* One cause at one line. For the GIL that is the line that held it, where that is the user's. */
struct culprit {
    enum cause cause;
    char *site, *function; /* "" if it has none */
    char *holder;          /* the thread that had the GIL; or "" */
    bool is_holders_line;
    int64_t time_ns;
    int64_t count;    /* of pauses */
    struct map lines; /* a tally of the innermost ones, which are often a library's */

    int64_t unseen_ns; /* that its brief pauses stand for, by the chance of seeing each */
    int64_t pause_ns;  /* which pause was its last */
};

/* Zeroed, it is empty. */
struct blame {
    struct map culprits;
    int64_t idle_ns;                /* all of it, seen or not */
    int64_t causes_ns[CAUSE_COUNT]; /* once finished */
    /* As they were seen: by cause, and by each bit of the clues. */
    int64_t seen_ns[CAUSE_COUNT], clues_ns[CLUE_COUNT];
    const int64_t *only_tid; /* NULL for any thread */
    int64_t missed_ns;       /* in brief pauses that no sample saw */
    int64_t lucky_pauses;    /* those that one saw, and might not have */
};

/* Adds the idle time that is in `window`, of one pause or of any longer stretch. */
void blame_add(struct blame *blame, const struct study *study, const struct spans *window,
               int64_t from_ns, int64_t to_ns);
/* Lets the brief pauses that were seen stand for the others, if each was added by itself. */
void blame_estimate(struct blame *blame);
/* Leaves what `blame` has beyond that share of the other. */
void blame_subtract(struct blame *blame, const struct blame *other, int64_t multiplier,
                    int64_t divisor);
/* Sums the causes, and sorts the culprits and their lines, largest first. */
void blame_finish(struct blame *blame);
void blame_release(struct blame *blame);

/* The line that has most of a sorted tally's time, unless that is the site itself; or NULL. */
const char *library_line(const struct map *lines, const char *site);

/* The largest, if the known causes together have that percentage of `whole_ns`. */
enum cause leading_cause(const int64_t causes_ns[CAUSE_COUNT], int percent, int64_t whole_ns);

static inline int64_t blame_of_clue(const struct blame *blame, enum clue clue)
{
    return blame->clues_ns[__builtin_ctz(clue)];
}

#endif
