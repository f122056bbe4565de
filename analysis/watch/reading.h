/* What the report's pipeline says of a job's excerpts. It runs in a child, which takes all of its
 * memory with it, and so the answers have a fixed size. */
#ifndef SYNCPROF_WATCH_READING_H
#define SYNCPROF_WATCH_READING_H

#include "analysis/findings/findings.h"
#include "analysis/report/step_tables.h"
#include "analysis/support/units.h"
#include "analysis/watch/follower.h"

#define WORD_BYTES 32
#define NAME_BYTES 512
#define SENTENCES_BYTES 2048
#define MOST_WARNINGS 4

enum question {
    ASK_PRESENT,
    ASK_HANG,
    ASK_HISTORY
};

/* There is none if it has no kind. */
struct told_finding {
    char kind[WORD_BYTES], cause[WORD_BYTES], site[NAME_BYTES], whereabouts[NAME_BYTES];
    char message[SENTENCES_BYTES], remedy[SENTENCES_BYTES];
    int64_t rank;
    int64_t before_ns, after_ns; /* of a slowdown, as are these times since 1970 */
    int64_t earliest_ns, latest_ns, ended_ns;
};

/* Zeroed, it says nothing. */
struct reading {
    char problem[SENTENCES_BYTES]; /* why there is no more */

    /* Of the present. */
    int64_t from_ns, to_ns; /* since 1970 */
    int64_t steps, step_ns, step_p95_ns;
    char step_figures[NAME_BYTES], phases[NAME_BYTES];
    int64_t chart_ns[CHART_COLUMNS];
    size_t chart_columns;
    int64_t gpu_per_mille; /* or UNMEASURED */
    struct figure gpu_share;
    bool is_estimated, is_of_step; /* that share */
    char verdict_kind[WORD_BYTES], verdict[SENTENCES_BYTES];
    struct told_warning {
        char kind[WORD_BYTES], message[NAME_BYTES];
    } warnings[MOST_WARNINGS];
    size_t warning_count;

    struct told_finding finding; /* the present's first, or the slowdown */
    char hang[SENTENCES_BYTES];  /* who waits where */
};

/* It also sets each follower's `new_share`, for the present. Gives how many bytes were studied. */
int64_t reading_make(struct reading *reading, enum question question,
                     struct follower *const *followers, size_t count);

#endif
