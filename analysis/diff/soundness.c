/* Whether the traces can bear a gate. One that cannot know must neither pass nor fail. */
#include "analysis/diff/diff.h"

#include "analysis/audit/warnings.h"
#include "analysis/diff/thresholds.h"
#include "analysis/job/checks.h"
#include "analysis/support/message.h"

#define EACH_PROCESS(side, name)                                                                   \
    for (const struct process *(name) = (side)->processes;                                         \
         (name) < (side)->processes + (side)->traces.count; (name)++)

/* Prints why, and gives false. */
#define REFUSE(...) (message("cannot gate: " __VA_ARGS__), false)

/* Two recordings of ten seconds each are as long as each other, however slow the program is. */
static bool check_windows(const struct diff *diff, const struct side *side)
{
    EACH_PROCESS(side, each)
        if (!diff->per && gates_on_sums(diff) && is_compared(side, each) &&
            windows_are_arbitrary(&each->windows))
            return REFUSE("a delay, duration, signal or size cap chose how much of its run %s has; "
                          "compare the steps that it has with the metric step, or with --per",
                          input_name(each->path));
    return true;
}

/* A process that lost all its work passes for one that had none, and is not compared. */
static bool check_lost_processes(const struct side *side)
{
    if (side->traces.empty)
        return REFUSE("%s is empty, as a full disk leaves a trace; record the run again, or remove "
                      "the file if it is none",
                      side->traces.empty);
    EACH_PROCESS(side, each)
        if (each->dropped_rows > 0 && !each->works)
            return REFUSE(
                "%s lost calls because %s, and any GPU work was among them; record it again",
                input_name(each->path), why_rows_were_dropped(each));
    return true;
}

/* A missing call lowers counts, and its time passes for host code, so it can sway either way. */
static bool check_losses(const struct diff *diff)
{
    for (const struct warning *each = map_first(&diff->warnings); each; each = map_next(each)) {
        if (each->kind == WARNING_DROPPED_ROWS || each->kind == WARNING_LOST_ROWS ||
            each->kind == WARNING_LOST_COLUMNS || each->kind == WARNING_RUN_OR_PART ||
            (each->kind == WARNING_DROPPED_RANGES && diff->per)) {
            char *text = warning_text(each, true);
            message("cannot gate: %s", text);
            free(text);
            return false;
        }
    }
    return true;
}

/* Figures are per rank, so whole jobs of any size can be compared, and so can like parts. */
static bool check_ranks(const struct diff *diff)
{
    const struct side *lacking = NULL;
    struct map sets = {0};
    for (const struct side *side = diff->sides; side < diff->sides + SIDES; side++) {
        for (size_t run = 0; run < side->ledger.runs; run++) {
            bool is_whole = false;
            char *ranks = name_ranks(side->processes, side->traces.count, (int64_t)run, &is_whole);
            map_obtain(&sets, ranks, strlen(ranks) + 1, 0);
            free(ranks);
            lacking = is_whole || (lacking && lacking->ranks < side->ranks) ? lacking : side;
        }
    }
    bool differ = map_count(&sets) > 1;
    map_clear(&sets, NULL);
    return !(lacking && differ) ||
           REFUSE("the runs differ in their ranks, and a rank's trace may be missing from %s",
                  input_name(lacking->path));
}

static bool are_same(const char *text, const char *other)
{
    return text && other && strcmp(text, other) == 0;
}

/* Ranks with no job in common are matched by their launcher alone, so an old file can fill a gap.
 */
static bool check_ranks_met(const struct side *side, int64_t run)
{
    const struct process *gone = NULL, *late = NULL;
    int64_t gone_ns = INT64_MAX;
    EACH_PROCESS(side, each) {
        if (each->run != run || !each->works || !each->rank || each->origin_ns == UNMEASURED)
            continue;
        int64_t end_ns = each->origin_ns + up_to(each->wall_ns, LONGEST_STUDIED_NS);
        gone = end_ns < gone_ns ? each : gone;
        gone_ns = least(gone_ns, end_ns);
        late = !late || each->origin_ns > late->origin_ns ? each : late;
    }
    return !gone || are_same(gone->job, late->job) ||
           late->origin_ns - gone_ns <
               (are_same(gone->host, late->host) ? RANKS_APART_NS : HOSTS_APART_NS) ||
           REFUSE("%s had ended before %s began, so it is an earlier run's, and that rank's trace "
                  "is missing",
                  gone->path, late->path);
}

static bool check_runs(const struct side *side)
{
    for (size_t run = 0; run < side->ledger.runs; run++)
        if (!check_ranks_met(side, (int64_t)run))
            return false;
    return !side->lacks_latest_run ||
           REFUSE("a rank's trace is missing from the latest run in %s", side->path);
}

bool traces_bear_gates(const struct diff *diff)
{
    for (const struct side *side = diff->sides; side < diff->sides + SIDES; side++)
        if (!check_windows(diff, side) || !check_lost_processes(side) || !check_runs(side))
            return false;
    return check_losses(diff) && check_ranks(diff);
}

/* How many of a run's processes were cut short: a pool ends some, and a crash all. */
enum extent {
    CUT_NONE,
    CUT_SOME,
    CUT_ALL,
    EXTENT_COUNT
};

struct cuts {
    const struct process *example; /* from the worst run; NULL if there is none */
    enum extent worst, usual;      /* the second is reached by half the runs */
};

static struct cuts find_cuts(const struct side *side)
{
    struct cuts cuts = {0};
    size_t reaching[EXTENT_COUNT] = {0};
    for (size_t run = 0; run < side->ledger.runs; run++) {
        const struct process *cut = NULL;
        bool has_whole = false;
        EACH_PROCESS(side, each) {
            if (each->run != (int64_t)run || !is_compared(side, each))
                continue;
            has_whole |= each->complete && !each->hang;
            cut = !cut && (!each->complete || each->hang) ? each : cut;
        }
        enum extent extent = !cut ? CUT_NONE : has_whole ? CUT_SOME : CUT_ALL;
        if (extent > cuts.worst)
            cuts = (struct cuts){cut, extent, cuts.usual};
        for (; extent > CUT_NONE; extent--)
            if (2 * ++reaching[extent] >= side->ledger.runs && extent > cuts.usual)
                cuts.usual = extent;
    }
    return cuts;
}

/* A run that died looks quicker. Some programs never end their traces, but then on both sides. */
static bool check_cuts(struct cuts cuts, struct cuts others)
{
    return !cuts.example || (cuts.usual && cuts.worst <= others.usual) ||
           REFUSE("%s %s, which makes its run look quicker; record it again, or compare the steps "
                  "that it has with the metric step, or with --per",
                  input_name(cuts.example->path),
                  cuts.example->complete ? "ended while stuck" : "was cut short");
}

bool endings_bear_result(const struct diff *diff)
{
    struct cuts old = find_cuts(&diff->sides[OLD]), new = find_cuts(&diff->sides[NEW]);
    const struct gate *worst = map_first(&diff->gates);
    while (worst && is_gate_on_steps(worst->change->total))
        worst = map_next(worst);
    return diff->per || !worst ||
           ((worst->result == GATE_FAILED || check_cuts(new, old)) &&
            (worst->result == GATE_PASSED || check_cuts(old, new)));
}
