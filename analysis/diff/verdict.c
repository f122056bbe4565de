/* Says in a sentence or two whether the program got slower, and why. */
#include "analysis/diff/words.h"

static void say_cause(char **text, const struct change *cause)
{
    if (cause->status == STATUS_CHANGED) {
        SAY("the ");
        say_measure(text, cause, cause->lead);
    } else {
        const char *noun = cause->subject == SUBJECT_KERNEL ? "kernel"
                           : cause->subject == SUBJECT_SITE ? "line"
                                                            : "call";
        SAY(cause->status == STATUS_APPEARED ? "a new %s: " : "a %s that is gone: ",
            cause->subject == SUBJECT_WAIT ? "wait" : noun);
        say_name_and_site(text, cause);
    }
    SAY(".");
}

static void say_largest_change(char **text, const struct diff *diff)
{
    const struct change *cause = map_first(&diff->changes);
    while (cause && (cause->section != SECTION_CAUSES || cause->is_minor))
        cause = map_next(cause);
    if (cause && cause->status == STATUS_MOVED) {
        SAY(" A wait has moved.");
    } else if (cause) {
        SAY(" The largest change is ");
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
        bool is_work = each->subject == SUBJECT_KERNEL || each->subject == SUBJECT_COPY;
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

static void say_why(char **text, const struct diff *diff, double growth_ns)
{
    for (const struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        if (each->section == SECTION_CAUSES && each->status != STATUS_MOVED &&
            each->impact_ns / growth_ns > 0 &&
            (each->is_replacement ? each->net_ns : each->impact_ns) / growth_ns >=
                MAIN_CAUSE_SHARE) {
            SAY(" The main cause is ");
            say_cause(text, each);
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

void reach_verdict(struct diff *diff)
{
    const struct comparison *steady = total_of(diff, TOTAL_STEADY);
    const struct comparison *warmup = total_of(diff, TOTAL_WARMUP);
    double direction = steady->changed ? steady->estimate.change : 0;
    diff->verdict_kind = direction > 0 ? "slower" : direction < 0 ? "faster" : "same";
    char **text = &diff->verdict;
    *text = copy_text(direction > 0 ? "Slower" : direction < 0 ? "Faster" : "About the same");
    SAY(": the steady state");
    say_went(text, steady, UNIT_NS, per_step(diff, diff->totals[TOTAL_STEADY]));
    SAY(diff->confirmed && !steady->significant ? ", which is within noise." : ".");
    if (direction == 0)
        say_largest_change(text, diff);
    else
        say_why(text, diff, growth(steady));
    const struct change *outside = diff->totals[TOTAL_OUTSIDE];
    if (diff->per && !outside->is_minor) {
        SAY(" The time outside the range");
        say_went(text, &outside->of[MEASURE_TIME], UNIT_NS, per_step(diff, outside));
        SAY(".");
    }
    if (warmup->changed && diff->confirmed) {
        SAY(" Start-up");
        say_went(text, warmup, UNIT_NS, per_step(diff, diff->totals[TOTAL_WARMUP]));
        SAY(".");
    }
}
