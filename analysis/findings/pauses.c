#include "analysis/findings/pauses.h"

#define CAUSES_NAMED 3
#define LINES_NAMED 3

static const struct culprit *next_of(const struct culprit *culprit, enum cause cause)
{
    while (culprit && culprit->cause != cause)
        culprit = map_next(culprit);
    return culprit;
}

/* The largest that has a line, unless that is a small part of the cause. */
static const struct culprit *chief_culprit(const struct blame *blame, enum cause cause)
{
    const struct culprit *first = next_of(map_first(&blame->culprits), cause);
    for (const struct culprit *each = first; each; each = next_of(map_next(each), cause))
        if (*each->site && reaches(each->time_ns, NAMED_CAUSE_PERCENT, blame->causes_ns[cause]))
            return each;
    return first;
}

static void say_library_line(struct finding *finding, const struct culprit *culprit)
{
    const char *line = library_line(&culprit->lines, culprit->site);
    if (line)
        SAY(finding, "%s in %s", *culprit->site ? "," : "", line);
}

/* A holder with no line of the user's leaves the waiter's, which it was not at. */
static void say_holder(struct finding *finding, const struct culprit *culprit)
{
    SAY(finding, ", which the %s held", culprit->holder);
    if (culprit->is_holders_line)
        SAY(finding, " at %s", culprit->site);
    say_library_line(finding, culprit);
}

/* Of the only cause that is named. */
static void say_lines(struct finding *finding, const struct blame *blame,
                      const struct culprit *chief)
{
    const struct culprit *named[LINES_NAMED] = {chief};
    enum cause cause = chief->cause;
    size_t count = 1;
    int64_t cause_ns = blame->causes_ns[cause];
    for (const struct culprit *each = named[0];
         count < LINES_NAMED && (each = next_of(map_next(each), cause));)
        if (*each->site && reaches(each->time_ns, NAMED_CAUSE_PERCENT, cause_ns))
            named[count++] = each;
    bool is_most = reaches(named[0]->time_ns, BOUND_PERCENT, cause_ns);
    const char *opening = is_most || count > 1 ? " at" : " at many lines, such as";
    for (size_t i = 0; i < count && *named[i]->site; i++) {
        SAY(finding, "%s %s", !i ? opening : i + 1 == count ? " and" : ",", named[i]->site);
        if (count > 1)
            SAY(finding, " (%s)", units_share(named[i]->time_ns, blame->idle_ns).text);
    }
    if (count == 1)
        say_library_line(finding, named[0]);
}

static void say_cause(struct finding *finding, const struct blame *blame, enum cause cause,
                      bool is_alone)
{
    const struct culprit *chief = chief_culprit(blame, cause);
    int64_t cause_ns = blame->causes_ns[cause];
    SAY(finding, "%s", cause_words[cause].deed);
    if (!is_alone || !reaches(cause_ns, WHOLE_CAUSE_PERCENT, blame->idle_ns))
        SAY(finding, " (%s)", units_share(cause_ns, blame->idle_ns).text);
    if (!chief)
        return;
    if (cause == CAUSE_GIL && *chief->holder)
        say_holder(finding, chief);
    else if (is_alone)
        say_lines(finding, blame, chief);
    else if (*chief->site)
        SAY(finding, " at %s%s", chief->site,
            reaches(chief->time_ns, BOUND_PERCENT, cause_ns) ? "" : " and elsewhere");
}

/* The causes that are worth naming, `first` and then the largest. Gives their number. */
static size_t rank_causes(const struct blame *blame, enum cause first, enum cause *ranked)
{
    int64_t left_ns[CAUSE_COUNT];
    memcpy(left_ns, blame->causes_ns, sizeof left_ns);
    size_t count = 0;
    for (enum cause next = first; count < CAUSES_NAMED; next = leading_cause(left_ns, 0, 0)) {
        if (!next || (count && !reaches(left_ns[next], NAMED_CAUSE_PERCENT, blame->idle_ns)))
            break;
        ranked[count++] = next;
        left_ns[next] = 0;
    }
    return count;
}

void finding_take_cause(struct finding *finding, const struct blame *blame, enum cause cause)
{
    const struct culprit *chief = chief_culprit(blame, cause);
    finding->cause = cause_words[cause].key;
    if (chief && *chief->site) {
        finding->call_site = finding->site;
        free(finding->function);
        finding->site = copy_text(chief->site);
        finding->function = copy_text(chief->function);
    }
}

void finding_blame(struct finding *finding, const struct blame *blame, enum cause cause)
{
    finding_take_cause(finding, blame, cause);
    finding_note(finding, "cause_ns", blame->causes_ns[cause]);
    enum cause ranked[CAUSES_NAMED];
    size_t count = rank_causes(blame, cause, ranked);
    for (size_t i = 0; i < count; i++) {
        SAY(finding, "%s", !i ? "" : i + 1 == count ? ", and " : ", ");
        say_cause(finding, blame, ranked[i], count == 1);
    }
}

static bool shows(const struct blame *blame, enum clue clue, int percent, enum cause cause)
{
    return reaches(blame_of_clue(blame, clue), percent, blame->seen_ns[cause]);
}

const char *loader_remedy(const struct blame *blame, enum pattern pattern)
{
    if (!shows(blame, IN_DATALOADER, BOUND_PERCENT, CAUSE_DATA_LOADER))
        return loader_remedies.other;
    if (shows(blame, LOADS_BATCH, BOUND_PERCENT, CAUSE_DATA_LOADER))
        return loader_remedies.no_workers;
    if (shows(blame, RECEIVES, BOUND_PERCENT, CAUSE_DATA_LOADER))
        return loader_remedies.receives;
    if (shows(blame, RESTARTS_WORKERS, pattern == PAUSES_AT_ROUNDS ? 0 : RESTARTING_PERCENT,
              CAUSE_DATA_LOADER))
        return pattern == PAUSES_ONCE ? loader_remedies.starts : loader_remedies.restarts;
    return pattern == PAUSES_AT_ROUNDS  ? loader_remedies.first_batch
           : pattern == PAUSES_AT_TIMES ? loader_remedies.slow_batch
                                        : loader_remedies.few_workers;
}

void advise_on_cause(struct finding *finding, const struct remedies *remedies,
                     const struct blame *blame, enum cause cause, enum pattern pattern)
{
    const char *remedy = remedies->for_cause[cause] ? remedies->for_cause[cause] : remedies->hide;
    if (cause == CAUSE_DATA_LOADER)
        remedy = loader_remedy(blame, pattern);
    else if (cause == CAUSE_COMPILE || cause == CAUSE_CAPTURE)
        remedy = remedies->stop_recompiling;
    else if (cause == CAUSE_GPU_WAIT)
        remedy = remedies->keep_on_gpu;
    else if (cause == CAUSE_IO && shows(blame, SAVES, ONE_PLACE_PERCENT, cause))
        remedy = remedies->save_aside;
    else if (cause == CAUSE_HOST_COMPUTE && pattern == PAUSES_BRIEFLY && remedies->cut_dispatch &&
             shows(blame, AT_FRAMEWORK, BOUND_PERCENT, cause))
        remedy = remedies->cut_dispatch;
    ADVISE(finding, "%s", remedy);
}

void advise_on_no_cause(struct finding *finding, const struct study *study,
                        const struct blame *blame, const char *guess)
{
    const struct stacks *stacks = &study->trace->stacks;
    if ((!stacks->has_idle && !stacks->spell_count) || study->trace->by_torch)
        ADVISE(finding,
               "The trace does not show what the host did: syncprof run, or " IDLE_VARIABLE
               "=1, records the cause.%s%s",
               *guess ? " " : "", guess);
    else if (reaches(blame_of_clue(blame, AT_ENGINE), BOUND_PERCENT, blame->idle_ns))
        ADVISE(finding, "It was waiting for the backward pass, and the samples do not show what "
                        "held that up.");
    else
        ADVISE(finding, "The samples do not show what the host did.%s%s", *guess ? " " : "", guess);
}

void blame_add_step(struct blame *blame, const struct study *study, const struct step *step)
{
    int64_t tid = tid_of(study->trace, step->thread);
    blame->only_tid = study->steps.overlap ? &tid : NULL;
    if (study->activities.count)
        blame_add(blame, study, &study->recorded, step->start_ns, step->host_end_ns);
    blame->only_tid = NULL;
}

/* Gives how many steps it added. */
static int64_t blame_run(struct blame *blame, const struct study *study, struct step_run run)
{
    int64_t count = 0;
    for (const struct step *step = run.first; step < run.first + run.count; step++) {
        if (is_typical(step))
            blame_add_step(blame, study, step);
        count += is_typical(step);
    }
    return count;
}

int64_t blame_rise(struct blame *blame, const struct study *study, struct step_run slower,
                   struct step_run others)
{
    struct blame usual = {0};
    int64_t count = blame_run(blame, study, slower);
    blame_subtract(blame, &usual, count, blame_run(&usual, study, others));
    blame_finish(blame);
    blame_release(&usual);
    return count;
}
