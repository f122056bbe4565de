/* Ranks that move in step all take equally long. The straggler is the one that waits least. */
#include "analysis/job/job.h"

#include "analysis/study/tally.h"
#include "analysis/support/quantile.h"
#include "analysis/support/units.h"

static int64_t own_ns(const struct member *member)
{
    return member->own_ns;
}

static int64_t compute_ns(const struct member *member)
{
    return member->compute_ns;
}

static int64_t peers_ns(const struct member *member)
{
    return member->peers_ns;
}

typedef int64_t member_time(const struct member *member);

/* A trace that is cut short would make its rank look quick, and so every other one slow. One
 * that a clock or a cap limited has other steps than the rest. */
static bool is_comparable(const struct member *member, const struct member *slowest)
{
    return member->is_peer && !windows_are_arbitrary(&member->process->windows) &&
           (member->process->complete || !slowest ||
            reaches(member->steady_ns, NEARLY_WHOLE_PERCENT, slowest->steady_ns));
}

/* UNMEASURED if there are none. */
static int64_t median_of_others(const struct job *job, const struct member *one, member_time *time)
{
    int64_t *times_ns = allocate_array(job->peers, sizeof *times_ns);
    size_t count = 0;
    for (const struct member *each = map_first(&job->members); each; each = map_next(each))
        if (each != one && is_comparable(each, one))
            times_ns[count++] = time(each);
    int64_t median_ns = count ? rank_median((struct ranked){times_ns, NULL, count}) : UNMEASURED;
    free(times_ns);
    return median_ns;
}

static struct straggler by_time(const struct job *job, member_time *time)
{
    const struct member *slowest = NULL;
    for (const struct member *each = map_first(&job->members); each; each = map_next(each))
        if (is_comparable(each, NULL) && (!slowest || time(each) > time(slowest)))
            slowest = each;
    int64_t usual_ns = slowest ? median_of_others(job, slowest, time) : UNMEASURED;
    if (usual_ns == UNMEASURED)
        return (struct straggler){0};
    int64_t excess_ns = time(slowest) - usual_ns;
    if (excess_ns < NOTABLE_NS || !reaches(excess_ns, STRAGGLER_PERCENT, slowest->steady_ns))
        return (struct straggler){0};
    return (struct straggler){.member = slowest, .excess_ns = excess_ns};
}

static int64_t excess_of(const struct job *job, const struct cost *cost)
{
    return cost->most_ns - (cost->sum_ns - cost->most_ns) / (int64_t)(job->peers - 1);
}

static const struct cost *largest_loss(const struct job *job, const struct straggler *straggler)
{
    const struct cost *largest = NULL;
    for (const struct cost *cost = map_first(&job->costs); cost; cost = map_next(cost))
        if (cost->most_in == straggler->member &&
            (!largest || excess_of(job, cost) > excess_of(job, largest)))
            largest = cost;
    return largest && reaches(excess_of(job, largest), ONE_PLACE_PERCENT, straggler->excess_ns)
               ? largest
               : NULL;
}

static void say_where(char **message, const struct job *job, const struct cost *cost)
{
    static const char *const forms[] = {[COST_HOST_CODE] = "in host code before",
                                        [COST_EXECUTION] = "in the execution of",
                                        [COST_CALLS] = "in its calls to"};
    if (!cost) {
        append_text(message, " No one place stands out: the loss is spread over its calls.");
        return;
    }
    bool is_site = strcmp(cost->name, cost->site) == 0;
    char *name = short_name(cost->name);
    append_text(message, " It loses %s %s %s%s%s", units_time(excess_of(job, cost)).text,
                forms[cost->kind], is_site ? "" : "`", name, is_site ? "" : "`");
    append_text(message, "%s%s.", is_site || !*cost->site ? "" : " at ", is_site ? "" : cost->site);
    free(name);
}

/* Processes with no rank may be different programs, unless they are seen to wait for each other. */
static bool move_in_step(const struct job *job)
{
    bool any_waits = false;
    for (const struct member *each = map_first(&job->members); each; each = map_next(each))
        any_waits |= reaches(each->peers_ns, STRAGGLER_PERCENT, each->steady_ns);
    return job->has_ranks || any_waits;
}

struct straggler straggler_find(const struct job *job)
{
    if (!move_in_step(job))
        return (struct straggler){0};
    member_time *time = own_ns;
    struct straggler straggler = by_time(job, time);
    /* Where the waits cannot be seen, as when the hosts' clocks differ, GPU work still can. */
    if (!straggler.member)
        straggler = by_time(job, time = compute_ns);
    const struct member *member = straggler.member;
    if (!member)
        return straggler;

    straggler.cost = largest_loss(job, &straggler);
    straggler.message =
        format_text("The straggler is %s%s%s: its %s takes %s after warm-up, against %s in the %s.",
                    member->name, member->host ? " on " : "", member->host ? member->host : "",
                    time == own_ns ? "own work" : "GPU work", units_time(time(member)).text,
                    units_time(time(member) - straggler.excess_ns).text,
                    job->peers > 2 ? "median rank" : "other");
    say_where(&straggler.message, job, straggler.cost);
    int64_t waiting_ns = median_of_others(job, member, peers_ns) - member->peers_ns;
    if (reaches(waiting_ns, ONE_PLACE_PERCENT, straggler.excess_ns))
        append_text(&straggler.message, " %s %s for it.",
                    job->peers > 2 ? "The others each wait" : "The other waits",
                    units_time(waiting_ns).text);
    return straggler;
}
