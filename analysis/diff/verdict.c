/* Says in a sentence or two whether the program got slower, and why. */
#include "analysis/diff/words.h"

#include "analysis/diff/numbers.h"
#include "analysis/support/containers.h"

static void say_cause(char **text, const struct change *cause)
{
    if (cause->subject == SUBJECT_STRUCTURE) {
        SAY("that %s", cause->headline);
    } else if (cause->status == STATUS_CHANGED) {
        SAY("the ");
        say_measure(text, cause, cause->lead);
    } else {
        const char *noun = is_of_kernel(cause)              ? is_graph(cause) ? "graph" : "kernel"
                           : cause->subject == SUBJECT_SITE ? "line"
                                                            : "call";
        SAY(cause->status == STATUS_APPEARED ? "a new %s: " : "a %s that is gone: ",
            cause->subject == SUBJECT_WAIT ? "wait" : noun);
        say_name_and_site(text, cause);
    }
    if (cause->cause)
        SAY(", where the host %s", cause_words[cause->cause].deed);
    SAY(".");
}

static const struct change *first_cause(const struct diff *diff, bool outside_steps)
{
    const struct change *cause = map_first(&diff->changes);
    while (cause && (cause->section != SECTION_CAUSES || cause->is_minor ||
                     (outside_steps && !cause->is_outside_steps)))
        cause = map_next(cause);
    return cause;
}

static void say_largest_change(char **text, const struct diff *diff)
{
    const struct change *cause = first_cause(diff, false);
    if (!cause && is_by_step(diff))
        cause = first_cause(diff->whole, true);
    if (cause && cause->status == STATUS_MOVED) {
        SAY(" A wait has moved.");
    } else if (cause) {
        SAY(" The largest change%s is ", cause->is_outside_steps ? ", outside typical steps," : "");
        say_cause(text, cause);
    }
}

/* Few or noisy runs can confirm the whole and none of its parts. */
static bool say_suspect(char **text, const struct diff *diff, double growth_ns)
{
    const struct change *suspect = NULL;
    enum measure lead = MEASURE_EXEC;
    double largest = 2 * MAIN_CAUSE_SHARE;
    for (const struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        bool is_work = each->subject >= SUBJECT_KERNEL && each->subject <= SUBJECT_NODE;
        enum measure measure = is_work ? MEASURE_EXEC : MEASURE_HOST;
        double share = growth(&each->of[measure]) / growth_ns;
        if (!each->warmup && share > largest && !follows_a_straggler(diff, each) &&
            !each->of[measure].significant) {
            suspect = each;
            lead = measure;
            largest = share;
        }
    }
    if (suspect) {
        SAY(" The likeliest cause, though it is within noise, is the ");
        say_measure(text, suspect, lead);
        SAY(".");
    }
    return suspect;
}

static void say_why(char **text, struct diff *diff, double growth_ns)
{
    /* Without sites, only the host code as a whole can show it. */
    enum cause cause = cause_of_growth(diff->totals[TOTAL_HOST], growth_ns);
    bool has_sites =
        map_count(&diff->sides[OLD].ledger.spots) && map_count(&diff->sides[NEW].ledger.spots);
    if (cause && !has_sites) {
        diff->cause = cause;
        SAY(" The main cause is the time for which the host %s.", cause_words[cause].deed);
        return;
    }
    for (const struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        double time_ns = is_by_step(diff)       ? each->felt_ns
                         : each->is_replacement ? each->net_ns
                                                : each->impact_ns;
        if (each->section == SECTION_CAUSES && each->status != STATUS_MOVED &&
            !count_barely_moved(each) && each->impact_ns / growth_ns > 0 &&
            time_ns / growth_ns >= MAIN_CAUSE_SHARE) {
            SAY(" The main cause is ");
            say_cause(text, each);
            diff->cause = each->cause;
            return;
        }
    }
    if (diff->sides[growth_ns > 0 ? NEW : OLD].straggler &&
        !diff->sides[growth_ns > 0 ? OLD : NEW].straggler)
        SAY(growth_ns > 0 ? " The job now has a straggler."
                          : " The job no longer has a straggler.");
    else if (!say_suspect(text, diff, growth_ns))
        SAY(" No one kernel, wait or line explains much of it.");
}

static double direction_of(const struct comparison *comparison)
{
    return comparison->changed ? comparison->estimate.change : 0;
}

/* The median misses what only some steps do, and the mean misses what is not in the loop. */
enum total verdict_total(const struct diff *diff)
{
    if (!is_by_step(diff))
        return TOTAL_STEADY;
    double step = direction_of(total_of(diff, TOTAL_STEP));
    double mean = direction_of(total_of(diff, TOTAL_MEAN_STEP));
    if (total_of(diff, TOTAL_MEAN_STEP)->family == FAMILY_STEADY && mean != 0 && step * mean <= 0)
        return TOTAL_MEAN_STEP;
    bool is_around =
        step == 0 && !differ_in_length(diff) && is_notable(diff, TOTAL_AROUND) &&
        direction_of(total_of(diff, TOTAL_AROUND)) *
                direction_of(total_of(diff->whole, TOTAL_STEADY)) >
            0 &&
        growth(total_of(diff, TOTAL_AROUND)) / growth(total_of(diff->whole, TOTAL_STEADY)) >=
            MOSTLY_SHARE;
    return is_around ? TOTAL_AROUND : TOTAL_STEP;
}

static void say_total(char **text, const struct diff *diff, const char *words, enum total total)
{
    const struct change *change = diff->totals[total];
    const struct comparison *comparison = total_of(diff, total);
    SAY("%s", words);
    say_went(text, comparison, UNIT_NS, per_step(diff, change));
    if (*main_site(change))
        SAY(change->site_host_ns / change->site_ns >= MOSTLY_SHARE
                ? ", mostly in the host code before %s"
                : ", mostly at %s",
            main_site(change));
}

/* The causes are of typical steps, so none of them explains such a verdict. */
static void note_decider(struct diff *diff, struct change *part, const char *words)
{
    enum total total = verdict_total(diff);
    double growth_ns = growth(total_of(diff, part->total));
    if (diff->decider || total == TOTAL_STEP || is_per_run(total) != is_per_run(part->total) ||
        growth_ns / growth(total_of(diff, total)) < MOSTLY_SHARE)
        return;
    diff->decider = part;
    say_total(&part->message, diff, words + 1, part->total);
    append_text(&part->message, ".");
}

static void say_outside_steps(char **text, struct diff *diff)
{
    static const struct {
        enum total total;
        const char *words;
    } parts[] = {{TOTAL_SLOW, " The time lost in slow steps"},
                 {TOTAL_BETWEEN, " Evaluation and other work between steps"},
                 {TOTAL_AROUND, " The work before and after the loop"},
                 {TOTAL_TEARDOWN, " The teardown"}};
    double steps = fmin(diff->sides[OLD].loop.counted, diff->sides[NEW].loop.counted);
    double step_ns = fabs(growth(total_of(diff, TOTAL_STEP)));
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        /* The table has those that are small beside the step's own change. */
        double size_ns =
            fabs(growth(total_of(diff, parts[i].total))) / (is_per_run(parts[i].total) ? steps : 1);
        if (!diff->totals[parts[i].total]->is_minor && size_ns >= MAIN_CAUSE_SHARE * step_ns) {
            say_total(text, diff, parts[i].words, parts[i].total);
            SAY(".");
            note_decider(diff, diff->totals[parts[i].total], parts[i].words);
        }
    }
    if (differ_in_length(diff) && have_own_lengths(diff))
        SAY(" The loop ran %s steps, and now runs %s.",
            number_in(UNIT_COUNT, round(diff->sides[OLD].loop.steps)).text,
            number_in(UNIT_COUNT, round(diff->sides[NEW].loop.steps)).text);
}

/* It goes on from the verdict's first word. */
static void say_figure(char **text, const struct diff *diff, enum total total)
{
    enum total usual = is_by_step(diff) ? TOTAL_STEP : TOTAL_STEADY;
    if (total == TOTAL_MEAN_STEP)
        say_total(text, diff, ": the mean step", total);
    say_total(text, diff,
              total == TOTAL_STEADY      ? ": the steady state"
              : total == TOTAL_STEP      ? ": a step"
              : total == TOTAL_MEAN_STEP ? ", though a typical one"
                                         : " outside the loop: a step",
              usual);
    SAY(diff->confirmed && !total_of(diff, usual)->significant ? ", which is within noise." : ".");
}

static bool is_too_noisy(const struct diff *diff, const struct comparison *judged)
{
    return diff->confirmed && !judged->significant &&
           fabs(judged->estimate.change) >= UNSURE_CHANGE;
}

void reach_verdict(struct diff *diff)
{
    enum total total = verdict_total(diff);
    const struct comparison *judged = total_of(diff, total);
    double direction = direction_of(judged);
    diff->verdict_kind = direction > 0 ? "slower" : direction < 0 ? "faster" : "same";
    char **text = &diff->verdict;
    *text = copy_text(direction > 0                ? "Slower"
                      : direction < 0              ? "Faster"
                      : is_too_noisy(diff, judged) ? "Too noisy to tell"
                                                   : "About the same");
    say_figure(text, diff, total);
    if (is_too_noisy(diff, judged))
        SAY(" Record more runs, with --repeat.");
    /* Causes are of the typical steps, which can also grow by what only some of them do. */
    double typical_ns = growth(total_of(diff, TOTAL_STEADY));
    if (direction == 0)
        say_largest_change(text, diff);
    else if (total == TOTAL_MEAN_STEP ? typical_ns / growth(judged) >= MOSTLY_SHARE
                                      : total != TOTAL_AROUND)
        say_why(text, diff, growth(judged));
    if (is_by_step(diff))
        say_outside_steps(text, diff);
    if (diff->per && !diff->totals[TOTAL_OUTSIDE]->is_minor) {
        say_total(text, diff, " The time outside the range", TOTAL_OUTSIDE);
        SAY(".");
    }
    if (total_of(diff, TOTAL_WARMUP)->changed && diff->confirmed) {
        say_total(text, diff, " Start-up", TOTAL_WARMUP);
        SAY(".");
    }
}
