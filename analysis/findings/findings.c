#include "analysis/findings/rules.h"

/* In the order in which they run: some leave alone what those before them explain. */
static const struct {
    const char *kind;
    trace_rule *in_trace;
    model_rule *in_model;
} rules[] = {
    {"wrong_timer", NULL, find_wrong_timer},
    {"warmup", find_recurring_warmup, find_warmup},
    {"hidden_sync", find_stalled_thread, NULL},
    {"slowdown", find_slowdown, NULL},
    {"slow_step", find_slow_step, NULL},
    {"creeping_step", find_creeping_step, NULL},
    {"hidden_sync", find_blocking_launches, NULL},
    {"launch_bound", find_launch_bound, NULL},
    {"page_migration", find_page_migration, NULL},
    {"serialized_streams", find_serialized_streams, NULL},
    {"frequent_sync", find_frequent_sync, NULL},
    {"frequent_alloc", find_frequent_alloc, NULL},
    {"hidden_sync", find_hidden_sync, NULL},
    {"needless_sync", find_needless_sync, NULL},
    {"pageable_copy", find_pageable_copy, NULL},
    {"queue_full", find_queue_full, NULL},
    {"host_gap", find_host_gap, NULL},
    {"frequent_sync", find_framework_wait, NULL},
    {"unawaited_copy", find_unawaited_copy, NULL},
    {"layout_conversion", find_layout_conversion, NULL},
    {"small_grid", find_small_grid, NULL},
    {"full_precision", find_full_precision, NULL},
    {"tiny_nodes", find_tiny_nodes, NULL},
    {"exposed_communication", find_exposed_communication, NULL},
};

static int by_rank(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->tier != b->tier)
        return descending(b->tier, a->tier);
    int order = descending(a->rank_ns, b->rank_ns);
    return order ? order : descending(a->time_ns, b->time_ns);
}

static void rank(struct map *list)
{
    int64_t least_ns = INT64_MAX;
    for (const struct finding *each = map_first(list); each; each = map_next(each))
        if (!each->yields && each->saving_ns > 0)
            least_ns = least(least_ns, each->time_ns);
    for (struct finding *each = map_first(list); each; each = map_next(each))
        each->rank_ns = each->yields ? least(each->time_ns, least_ns - 1) : each->time_ns;
    map_sort(list, by_rank);
}

static void release_finding(void *record)
{
    struct finding *finding = record;
    free(finding->subject);
    free(finding->site);
    free(finding->function);
    free(finding->range);
    free(finding->library_line);
    attribution_release(&finding->attribution);
    free(finding->call_site);
    free(finding->message);
    free(finding->remedy);
    map_clear(&finding->waited_for, NULL);
}

void finding_remove(struct findings *findings, struct finding *finding)
{
    if (finding == findings->exposure)
        findings->exposure = NULL;
    if (finding == findings->first_of_trace)
        findings->first_of_trace = map_next(finding);
    release_finding(finding);
    map_remove(&findings->list, finding);
}

/* The ranks of a job run the same code. Its worst case stands for them all. */
static void merge_processes(struct map *list)
{
    rank(list);
    struct map kept = {0};
    for (struct finding *finding = map_first(list), *next; finding; finding = next) {
        next = map_next(finding);
        char *key =
            format_text("%s %s", finding->kind, finding->is_of_step ? "" : finding->subject);
        struct finding **worst = map_obtain(&kept, key, strlen(key), sizeof(struct finding *));
        free(key);
        if (!*worst) {
            *worst = finding;
        } else if ((*worst)->path && finding->path && (*worst)->path != finding->path) {
            (*worst)->processes += finding->processes;
            release_finding(finding);
            map_remove(list, finding);
        }
    }
    map_clear(&kept, NULL);
}

/* Rules judge by the time without start-up, which is a sliver of a run in which that recurs. */
static void drop_trifles(struct findings *findings, const struct study *study)
{
    for (struct finding *finding = findings->first_of_trace, *next; finding; finding = next) {
        next = map_next(finding);
        if (strcmp(finding->kind, "warmup") == 0 || finding->saving_ns <= 0 ||
            finding->tier == TIER_WHOLE_JOB ||
            reaches(finding->saving_ns, NOTABLE_PERCENT, study->wall.steady.wall_ns))
            continue;
        finding_remove(findings, finding);
    }
}

void findings_add_trace(struct findings *findings, const struct study *study)
{
    findings->remedies = remedies_for(study);
    findings->by_torch |= study->trace->by_torch;
    findings->first_of_trace = NULL;
    findings->preparations = preparations_of(study);
    findings->trace_gains = (struct gains){0};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        findings->kind = rules[i].kind;
        if (rules[i].in_trace)
            rules[i].in_trace(findings, study);
    }
    if (findings->told.recurring_causes &&
        !reaches(working_ns(&study->wall), BOUND_PERCENT, study->wall.steady.wall_ns))
        drop_trifles(findings, study);
    settle_slowed_gaps(findings, study);
    settle_loader_pace(findings, study);
    findings->gains.overlap_ns += findings->trace_gains.overlap_ns;
    findings->gains.launching_ns += findings->trace_gains.launching_ns;
    if (findings->warmed_ns) {
        free(findings->preparations.list);
    } else {
        free(findings->first_preparations.list);
        findings->first_preparations = findings->preparations;
        findings->warmed_ns = warmed_ns(study->trace);
    }
    findings->preparations = (struct preparations){0};
    free(findings->told.stalled_ns);
    findings->told = (struct told){0};
    /* Now, so that the list does not grow with the number of ranks. */
    merge_processes(&findings->list);
}

void findings_finish(struct findings *findings, const struct model *model, const struct job *job)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        findings->kind = rules[i].kind;
        if (rules[i].in_model)
            rules[i].in_model(findings, model);
    }
    settle_slowdowns(findings, job);
    findings->kind = "straggler";
    find_straggler(findings, model, job);
    find_stuck_collective(findings, job);
    settle_exposed_communication(findings, model, job);
    merge_processes(&findings->list);
}

static bool mentions(const struct finding *finding, const struct selection *selection)
{
    for (const struct share *each = map_first(&finding->waited_for); each; each = map_next(each))
        if (selects_name(selection, each->name))
            return true;
    const char *const origins[] = {finding->attribution.operator_name, finding->attribution.module};
    for (size_t i = 0; i < COUNT_OF(origins); i++)
        if (origins[i] && selects_name(selection, origins[i]))
            return true;
    return selects_name(selection, finding->subject) || selects_name(selection, finding->message);
}

void findings_narrow(struct findings *findings, const struct selection *selection)
{
    for (struct finding *finding = map_first(&findings->list), *next; finding; finding = next) {
        next = map_next(finding);
        if (!mentions(finding, selection))
            finding_remove(findings, finding);
    }
}

void findings_release(struct findings *findings)
{
    map_clear(&findings->list, release_finding);
    free(findings->first_preparations.list);
}
