/* The rank that holds up a job, and what that means for the other ranks' findings. */
#include "analysis/findings/rules.h"

/* Within one trace, a wait for other ranks looks like host code. */
static void explain_meetings(struct findings *findings, const struct job *job)
{
    for (struct finding *each = map_first(&findings->list); each; each = map_next(each)) {
        const char *site = each->call_site ? each->call_site : each->site;
        if (strcmp(each->kind, "host_gap") != 0 || !*site || !meetings_are_at(&job->pauses, site))
            continue;
        each->saving_ns = UNMEASURED;
        *each->remedy = '\0';
        ADVISE(each,
               "The ranks leave this line together, so they are waiting for each other. Speed "
               "up the slowest, or exchange less, or less often.");
    }
}

void find_straggler(struct findings *findings, const struct job *job)
{
    explain_meetings(findings, job);
    const struct straggler *straggler = &job->straggler;
    if (!straggler->member)
        return;
    const struct cost *cost = straggler->cost;
    struct finding *finding = finding_add(findings, cost ? cost->site : "", "", "");
    finding->path = straggler->member->path;
    finding->time_ns = straggler->excess_ns;
    finding_note(finding, "rank", straggler->member->rank);
    finding_note(finding, "own_ns", straggler->member->own_ns);
    finding_note(finding, "peers_ns", straggler->member->peers_ns);
    SAY(finding, "%s", straggler->message);
    ADVISE(finding, "A job goes at its slowest rank's pace. %s",
           cost && cost->kind == COST_EXECUTION
               ? "Even out the ranks' work, or check that GPU's clocks and what else uses it."
               : "Even out the ranks' work, or check that host's cores, storage and loader.");
}
