/* A step that got slower at some time, and stayed so for a burst or more. */
#include "analysis/findings/slowdown.h"

#include "analysis/study/bursts.h"

#include <inttypes.h>

#define KIND "slowdown"
#define EVIDENCE_UNIX "unix_ms"
#define EVIDENCE_EARLIEST "earliest_ns"
#define EVIDENCE_LATEST "latest_ns"
/* Ranks' bursts are at the same moments, but their clocks and their stretches may differ. */
#define SAME_CHANGE_NS (5 * SECOND)
/* With this much of a host_gap's time in a slowdown, the rest is not worth a second finding. */
#define SAME_GAP_PERCENT 70

/* "between 03:09:02 and 03:10:00 UTC", or "at" if the step before it was recorded. */
static void say_when(char **text, const struct study *study, struct turning turning)
{
    const struct step *before = turning.earliest - 1;
    int64_t from_ns = before->end_ns, to_ns = step_from_ns(turning.latest);
    if (is_recorded_between(study, before->start_ns, turning.latest->start_ns) ||
        strcmp(moment_text(study, from_ns).text, moment_text(study, to_ns).text) == 0)
        append_text(text, "at %s", moment_text(study, to_ns).text);
    else
        append_text(text, "between %s and %s", moment_text(study, from_ns).text,
                    moment_text(study, to_ns).text);
    append_text(text, "%s", moment_ending(study, to_ns).text);
}

static void say_change(struct finding *finding, const struct study *study,
                       const struct pace_change *change)
{
    SAY(finding, "The step went from %s to %s ", TIME(change->before_ns), TIME(change->after_ns));
    say_when(&finding->message, study, change->onset);
    if (change->has_ended) {
        SAY(finding, ", and recovered ");
        say_when(&finding->message, study, change->recovery);
    } else if (change->slow_bursts == 1) {
        SAY(finding, ". Only %s steps were recorded since, so it may yet pass",
            COUNT((int64_t)change->slow.count));
    } else {
        SAY(finding, change->is_last ? ", and stayed so" : ", and never recovered");
    }
    SAY(finding, ".");
}

/* Where the pace changed among them, the slower steps stand out from their neighbours. */
static void mark_as_told(struct findings *findings, const struct study *study,
                         const struct pace_change *change)
{
    struct told *told = &findings->told;
    int64_t rise_ns = change->after_ns - change->before_ns;
    if (!told->stalled_ns)
        told->stalled_ns = allocate_array(study->steps.count, sizeof *told->stalled_ns);
    const struct step *end =
        change->has_ended ? change->recovery.latest : change->slow.first + change->slow.count;
    for (const struct step *step = change->onset.earliest; step < end; step++)
        told->stalled_ns[step - study->steps.list] += rise_ns;
    told->slowdown_ns = most(told->slowdown_ns, change->has_ended ? 0 : rise_ns);
}

static int64_t lost_ns(const struct pace_change *change)
{
    return scale(change->after_ns - change->before_ns, (int64_t)change->slow.count, 1);
}

static void report(struct findings *findings, const struct study *study,
                   const struct pace_change *change)
{
    const struct step *first = change->slow.first;
    struct contrast contrast = contrast_change(study, change);
    struct finding *finding = contrast.call ? finding_at(findings, study, contrast.call)
                                            : finding_add(findings, "", "", "");
    /* Which processes have the same one is for settle_slowdowns to say. */
    append_text(&finding->subject, " %zu", findings->added);
    finding->path = study->path;
    finding->tier = change->has_ended ? TIER_USUAL : TIER_WHOLE_JOB;
    finding->count = (int64_t)change->slow.count;
    finding->time_ns = finding->saving_ns = lost_ns(change);
    finding->step_saving_ns = change->has_ended ? UNMEASURED : change->after_ns - change->before_ns;
    finding->start_ns = step_from_ns(first);
    finding->length_ns = first->time_ns;
    int64_t unix_ns = unix_time_ns(study->windows, finding->start_ns);
    finding_note(finding, "before_ns", change->before_ns);
    finding_note(finding, "after_ns", change->after_ns);
    finding_note(finding, "step", step_index(study, first));
    finding_note(finding, EVIDENCE_EARLIEST,
                 least(change->onset.earliest[-1].end_ns, finding->start_ns));
    finding_note(finding, EVIDENCE_LATEST, finding->start_ns);
    finding_note(finding, EVIDENCE_UNIX, unix_ns == UNMEASURED ? UNMEASURED : unix_ns / MS);
    finding_note(finding, "ended_ns",
                 change->has_ended ? step_from_ns(change->recovery.latest) : UNMEASURED);
    say_change(finding, study, change);
    finding->brief_length = change->has_ended ? 0 : strlen(finding->message);
    explain_slowdown(finding, findings->remedies, study, change, &contrast);
}

/* Those that last, the latest first; then the spells that lost most. */
static int by_weight(const void *left, const void *right)
{
    const struct pace_change *a = left, *b = right;
    if (a->has_ended != b->has_ended)
        return a->has_ended - b->has_ended;
    int order = a->has_ended ? descending(lost_ns(a), lost_ns(b)) : 0;
    return order ? order : descending(a->slow.first->start_ns, b->slow.first->start_ns);
}

void find_slowdown(struct findings *findings, const struct study *study)
{
    size_t count = 0;
    struct pace_change *changes = study->selection->range ? NULL : pace_changes_of(study, &count);
    sort_array(changes, count, sizeof *changes, by_weight);
    for (size_t i = 0; i < count; i++) {
        mark_as_told(findings, study, &changes[i]);
        if (i < FINDINGS_PER_KIND)
            report(findings, study, &changes[i]);
    }
    free(changes);
}

int64_t slowdown_parting_ns(const struct finding *slowdown)
{
    int64_t earliest_ns = finding_noted(slowdown, EVIDENCE_EARLIEST);
    return earliest_ns + (slowdown->start_ns - earliest_ns) / 2;
}

/* What the slowdowns of its trace already claim of a finding's time. */
static int64_t claimed_ns(const struct findings *findings, const struct finding *gap)
{
    int64_t sum_ns = 0;
    for (const struct finding *each = map_first(&findings->list); each; each = map_next(each))
        if (each->path == gap->path && strcmp(each->kind, KIND) == 0 && each->cause == gap->cause &&
            *each->site && strcmp(each->site, gap->site) == 0 && each->is_of_gap)
            add_capped(&sum_ns, scale(finding_noted(each, EVIDENCE_OWN), each->count, 1));
    return sum_ns;
}

void settle_slowed_gaps(struct findings *findings, const struct study *study)
{
    for (struct finding *gap = map_first(&findings->list), *next; gap; gap = next) {
        next = map_next(gap);
        if (gap->path != study->path || strcmp(gap->kind, "host_gap") != 0)
            continue;
        int64_t shared_ns = claimed_ns(findings, gap);
        if (reaches(shared_ns, SAME_GAP_PERCENT, gap->time_ns))
            finding_remove(findings, gap);
        else if (shared_ns)
            SAY(gap, " %s of that time is the slowdown's.", TIME(shared_ns));
    }
}

/* One process's. */
struct witness {
    struct finding *finding;
    const struct member *member;
    int64_t from_ns, to_ns; /* when it can have begun */
    int64_t alike;          /* how many of the same change give its reason */
    bool is_settled;
};

static struct witness witness_of(struct finding *finding, const struct job *job)
{
    const struct member *member = map_first(&job->members);
    while (member && member->path != finding->path)
        member = map_next(member);
    int64_t origin_ns = member ? or_zero(member->process->origin_ns) : 0;
    return (struct witness){finding, member,
                            .from_ns = origin_ns + finding_noted(finding, EVIDENCE_EARLIEST),
                            .to_ns = origin_ns + finding_noted(finding, EVIDENCE_LATEST)};
}

static bool is_same_change(const struct witness *a, const struct witness *b)
{
    return a == b ||
           (a->member && b->member && a->member != b->member && a->member->run == b->member->run &&
            a->from_ns - b->to_ns < SAME_CHANGE_NS && b->from_ns - a->to_ns < SAME_MOMENT_NS);
}

static bool has_own_reason(const struct witness *witness)
{
    return finding_noted(witness->finding, EVIDENCE_OWN) > 0;
}

static bool has_same_reason(const struct witness *a, const struct witness *b)
{
    return has_own_reason(a) == has_own_reason(b) && a->finding->cause == b->finding->cause &&
           strcmp(a->finding->site, b->finding->site) == 0;
}

/* A wait for other ranks on the host, as in gloo or MPI, looks like a reason of a rank's own. But
 * most ranks have it, and it is a wait for a lock or a socket. */
static bool is_likelier_culprit(const struct witness *a, const struct witness *b)
{
    if (has_own_reason(a) != has_own_reason(b))
        return has_own_reason(a);
    if (a->alike != b->alike)
        return a->alike < b->alike;
    const char *lock = cause_words[CAUSE_LOCK].key;
    if ((a->finding->cause == lock) != (b->finding->cause == lock))
        return b->finding->cause == lock;
    return finding_noted(a->finding, EVIDENCE_OWN) > finding_noted(b->finding, EVIDENCE_OWN);
}

static void name_culprit(const struct witness *culprit, int64_t witnesses, const struct job *job)
{
    struct finding *finding = culprit->finding;
    finding->processes = culprit->alike;
    bool stands_out = has_own_reason(culprit) && culprit->alike < (int64_t)job->workers;
    if (job->workers < 2 || !culprit->member)
        return;
    finding_note(finding, "rank", stands_out ? culprit->member->rank : UNMEASURED);
    if (!stands_out)
        return;
    SAY(finding, " That is on %s", culprit->member->name);
    if (culprit->member->host)
        SAY(finding, " (%s)", culprit->member->host);
    if (culprit->alike > 1)
        SAY(finding, " and %s more", COUNT(culprit->alike - 1));
    if (witnesses > culprit->alike)
        SAY(finding, ", and %s other %s with it", COUNT(witnesses - culprit->alike),
            plural(witnesses - culprit->alike, "slowed", "processes slowed"));
    SAY(finding, ".");
}

/* Of the witnesses to the first one's change, keeps the one that caused it. */
static void settle_one(struct findings *findings, const struct job *job, struct witness *all,
                       size_t count)
{
    struct witness **same = allocate_array(count, sizeof(struct witness *)), *culprit = all;
    size_t witnesses = 0;
    for (size_t i = 0; i < count; i++)
        if (!all[i].is_settled && is_same_change(all, &all[i]))
            same[witnesses++] = &all[i];
    for (size_t i = 0; i < witnesses; i++) {
        for (size_t j = 0; j < witnesses; j++)
            same[i]->alike += has_same_reason(same[i], same[j]);
        same[i]->is_settled = true;
        culprit = is_likelier_culprit(same[i], culprit) ? same[i] : culprit;
    }
    name_culprit(culprit, (int64_t)witnesses, job);
    for (size_t i = 0; i < witnesses; i++)
        if (same[i] != culprit)
            finding_remove(findings, same[i]->finding);
    free(same);
}

void settle_slowdowns(struct findings *findings, const struct job *job)
{
    struct witness *all = NULL;
    size_t count = 0;
    for (struct finding *each = map_first(&findings->list); each; each = map_next(each)) {
        if (strcmp(each->kind, KIND) != 0)
            continue;
        all = make_room(all, count, sizeof *all);
        all[count++] = witness_of(each, job);
    }
    for (size_t i = 0; i < count; i++)
        if (!all[i].is_settled)
            settle_one(findings, job, all + i, count - i);
    free(all);
}
