/* Whether the traces can bear a gate. One that cannot know must neither pass nor fail. */
#include "analysis/diff/diff.h"

#include "analysis/audit/warnings.h"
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
        if (!diff->per && is_compared(side, each) && windows_are_arbitrary(&each->windows))
            return REFUSE("a delay, duration, signal or size cap chose how much of its run %s has; "
                          "compare the steps that it has with --per",
                          input_name(each->path));
    return true;
}

/* A process that lost all its work passes for one that had none, and is not compared. */
static bool check_dropped_rows(const struct side *side)
{
    EACH_PROCESS(side, each)
        if (each->dropped_rows > 0 && !each->works)
            return REFUSE("%s has no row for its GPU work, as %s; record it again",
                          input_name(each->path), why_rows_were_dropped(each));
    return true;
}

/* A missing call lowers counts, and its time passes for host code, so it can sway either way. */
static bool check_losses(const struct diff *diff)
{
    for (const struct warning *each = map_first(&diff->warnings); each; each = map_next(each)) {
        if (each->kind == WARNING_DROPPED_ROWS || each->kind == WARNING_LOST_ROWS ||
            each->kind == WARNING_LOST_COLUMNS ||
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

static bool check_latest_run(const struct side *side)
{
    return !side->lacks_latest_run ||
           REFUSE("a rank's trace is missing from the latest run in %s", side->path);
}

bool traces_bear_gates(const struct diff *diff)
{
    for (const struct side *side = diff->sides; side < diff->sides + SIDES; side++)
        if (!check_windows(diff, side) || !check_dropped_rows(side) || !check_latest_run(side))
            return false;
    return check_losses(diff) && check_ranks(diff);
}

/* `first` is NULL if none was. */
struct cut_runs {
    const struct process *first;
    bool are_usual;
};

static struct cut_runs find_cut_runs(const struct side *side)
{
    struct cut_runs cut = {0};
    struct map runs = {0};
    EACH_PROCESS(side, each) {
        if (is_compared(side, each) && (!each->complete || each->hang)) {
            cut.first = cut.first ? cut.first : each;
            map_obtain(&runs, &each->run, sizeof each->run, 0);
        }
    }
    cut.are_usual = 2 * map_count(&runs) >= side->ledger.runs;
    map_clear(&runs, NULL);
    return cut;
}

/* A run that died looks quicker. Some programs never end their traces, but then on both sides. */
bool endings_bear_result(const struct diff *diff)
{
    struct cut_runs old = find_cut_runs(&diff->sides[OLD]), new = find_cut_runs(&diff->sides[NEW]);
    const struct gate *worst = map_first(&diff->gates);
    const struct process *cut = worst->result == GATE_FAILED   ? old.first
                                : worst->result == GATE_PASSED ? new.first
                                : new.first                    ? new.first
                                                               : old.first;
    return !cut || diff->per || (old.are_usual && new.are_usual) ||
           REFUSE("%s %s, which makes its run look quicker; record it again, or compare the steps "
                  "that it has with --per",
                  input_name(cut->path), cut->complete ? "ended while stuck" : "was cut short");
}
