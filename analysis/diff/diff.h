/* What changed between two sets of runs, why, and whether that is allowed. See
 * docs/reference/diff.md.
 *
 *     side.c, typical.c, collect*.c         each side's traces into a ledger
 *     align.c, join.c, edges.c              the two ledgers into pairs
 *     by_step.c, likeness.c                 the same again per typical step, if steps are alike
 *     estimates.c, gates.c, significance.c  which differ by more than noise, and than is allowed
 *     causes.c, moves.c, replacements.c     what moved in each, and its rank
 *     structure/                            which of them are one change, as into a graph
 *     nodes.c                               whether a graph tells of its change, or its nodes do
 *     weights.c                             its rank by what it did to the step or the run
 *     minor.c, names.c, words.c, verdict.c  which are worth the screen, and in what words
 *     conditions.c                          what else may be behind it
 *     sketches.c                            which run of each side to draw, and where
 *
 * Scripts and gates rely on the diff of sums over each run. The diff by step is a second one beside
 * it, and the one that people read.
 */
#ifndef SYNCPROF_DIFF_DIFF_H
#define SYNCPROF_DIFF_DIFF_H

#include "analysis/diff/change.h"
#include "analysis/diff/thresholds.h"
#include "analysis/sketch/sketch.h"

/* One --fail-above. */
struct limit {
    enum total total;
    const char *kernel; /* part of the names whose execution it is about; or NULL, for `total` */
    double percent;
};

/* A limit, applied to one thing. */
struct gate {
    const struct change *change;
    enum measure measure;
    struct comparison comparison; /* of that, corrected only with the same limit's other gates */
    double percent;
    enum gate_result {
        GATE_PASSED,
        GATE_INCONCLUSIVE, /* over the limit, but within noise */
        GATE_FAILED
    } result;
    char *message;
};

/* Set each side's `path` and `traces`, and the next four, and zero the rest. */
struct diff {
    struct side sides[SIDES];
    const char *per; /* a range's name; or NULL */
    const struct limit *limits;
    size_t limit_count;
    bool for_timelines;

    bool confirmed;     /* each side has two runs or more */
    struct map changes; /* of struct change: by section, then largest first */
    struct change *totals[TOTAL_COUNT];
    double shift;     /* the most that a steady state was scaled by, as warm-up ended elsewhere */
    struct map gates; /* of struct gate, the failed ones first */
    struct map warnings;
    const char *verdict_kind;
    char *verdict;
    enum cause cause;             /* of the host code that the verdict names */
    const struct change *decider; /* a total outside typical steps that is most of it; or NULL */
    struct trace_cache cache;
    struct album album; /* the old side's timeline, then the new one's */

    struct diff *by_step; /* or NULL */
    char *not_by_step;    /* why not; NULL if it is, or with `per` */
    /* Only in that one: the diff of sums, which has the gates, warm-up and timelines of both. */
    const struct diff *whole;
};

static inline const struct diff *diff_for_people(const struct diff *diff)
{
    return diff->by_step ? diff->by_step : diff;
}

static inline const struct diff *diff_of_sums(const struct diff *diff)
{
    return diff->whole ? diff->whole : diff;
}

static inline bool is_by_step(const struct diff *diff)
{
    return diff->whole;
}

/* On failure, prints why and gives false. */
bool diff_make(struct diff *diff);
/* Fills `album`, with the moments of these causes, if the diff was made `for_timelines`. Fails in
 * the same way. */
bool diff_draw_timelines(struct diff *diff, const struct change *const *causes, size_t count,
                         const struct room *room);
bool diff_has_failed(const struct diff *diff);
void diff_release(struct diff *diff);

static inline struct comparison *total_of(const struct diff *diff, enum total total)
{
    return &diff->totals[total]->of[totals[total].measure];
}

/* Of a total outside the typical steps: the line that has most of its change; or "". */
static inline const char *main_site(const struct change *total)
{
    double growth_ns = growth(&total->of[MEASURE_TIME]);
    return !total->is_minor && total->site_ns / growth_ns >= MOSTLY_SHARE ? site_now(total) : "";
}

static inline bool has_total(const struct diff *diff, enum total total)
{
    return totals[total].scope != (is_by_step(diff) ? IN_SUMS : IN_STEPS);
}

/* Whether the length of a run, or where it was cut, has no bearing on it. */
static inline bool is_gate_on_steps(enum total total)
{
    return total < TOTAL_COUNT && totals[total].scope == IN_STEPS && !is_per_run(total);
}

/* Whether each program chose how many steps its traces have. */
static inline bool have_own_lengths(const struct diff *diff)
{
    return !diff->sides[OLD].loop.is_part && !diff->sides[NEW].loop.is_part;
}

static inline bool differ_in_steps(const struct diff *diff)
{
    if (is_by_step(diff))
        return !is_same_number(diff->sides[OLD].loop.steps, diff->sides[NEW].loop.steps);
    return diff->per && !is_same_number(diff->sides[OLD].occurrences, diff->sides[NEW].occurrences);
}

/* By step: whether that is by enough to show in a sum. */
static inline bool differ_in_length(const struct diff *diff)
{
    double old = diff->sides[OLD].loop.steps, new = diff->sides[NEW].loop.steps;
    return fabs(new - old) >= fmax(LEAST_CHANGE * old, 1);
}

static inline bool is_significant(const struct diff *diff, const struct estimate *estimate)
{
    return diff->confirmed ? estimate->p < SIGNIFICANT_P : estimate->change != 0;
}

/* The steps of diff_make, in order. */
void match_graphs(struct diff *diff); /* join_ledgers begins with it */
void join_ledgers(struct diff *diff);
void join_steps(struct diff *diff);
bool apply_limits(struct diff *diff);
void test_changes(struct diff *diff);
void find_causes(struct diff *diff);
void find_moves(struct diff *diff);
void find_structures(struct diff *diff);
void weigh_nodes(struct diff *diff);
void find_replacements(struct diff *diff);
/* With no cause to follow from, a longer queue or wait is itself the news. */
void promote_effects(struct diff *diff);
void weigh_by_step(struct diff *diff);
void mark_minor(struct diff *diff);
void name_changes(struct diff *diff);
void word_changes(struct diff *diff);
void reach_verdict(struct diff *diff);
/* A faster run or step is not explained by what adds time, nor a slower one by what saves some. */
void lead_with_the_verdict(struct diff *diff);
void check_conditions(struct diff *diff);
void word_gates(struct diff *diff);
/* Sets `per_step` and `is_outside_steps`, once both diffs are explained. */
void link_steps(struct diff *diff);

/* For join_steps. The first gives NULL if they do not; otherwise the caller frees it. */
char *why_steps_differ(const struct diff *by_step);
void drop_steps(struct diff *diff);

/* For apply_limits, before and after it has judged. If not, they print why. */
bool traces_bear_gates(const struct diff *diff);
bool endings_bear_result(const struct diff *diff);

/* For the others. */
bool compares_nodes(const struct diff *diff);
bool gates_on_sums(const struct diff *diff);
/* Whether a count leads a change, though it moved too little to explain another. */
bool count_barely_moved(const struct change *change);
/* What the host was seen doing for most of that growth of its code, at a site or in all. */
enum cause cause_of_growth(const struct change *change, double growth_ns);
/* The one that says whether the program got slower. */
enum total verdict_total(const struct diff *diff);
/* By step: whether a total that is outside the typical steps changed by enough to tell of. */
bool is_notable(const struct diff *diff, enum total total);
/* As much of a growth as a total's own growth bears out. */
double borne_out(const struct diff *diff, double growth_ns, enum total total);
/* Of a wait whose count changed. More waits never save time, whatever else has changed, and cost at
 * least their calls and at most the time that they take. */
double wait_cost_ns(const struct change *wait, double idle_ns);
/* Where the ranks meet, a straggler lengthens everyone else's host code or kernel. */
bool follows_a_straggler(const struct diff *diff, const struct change *change);

#endif
