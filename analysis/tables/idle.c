#include "analysis/tables/idle.h"

#include "analysis/study/blame.h"
#include "analysis/study/tally.h"

static struct idle_total *total_named(struct map *idle, const char *label,
                                      const struct culprit *culprit)
{
    struct idle_total *total = map_obtain(idle, label, strlen(label), sizeof *total);
    if (!total->label)
        *total = (struct idle_total){.cause = culprit ? cause_words[culprit->cause].key : NULL,
                                     .site = copy_text(culprit ? culprit->site : ""),
                                     .function = copy_text(culprit ? culprit->function : ""),
                                     .holder = copy_text(""),
                                     .label = copy_text(label),
                                     .count = culprit ? 0 : UNMEASURED};
    return total;
}

static struct idle_total *total_for(struct map *idle, const struct culprit *culprit)
{
    const char *cause = cause_words[culprit->cause].key;
    char *label = format_text("%s%s%s", cause ? cause : "unknown", *culprit->site ? " at " : "",
                              culprit->site);
    struct idle_total *total = total_named(idle, label, culprit);
    free(label);
    if (!*total->holder)
        append_text(&total->holder, "%s", culprit->holder);
    return total;
}

static bool is_named(const struct selection *selection, const struct culprit *culprit)
{
    const char *cause = cause_words[culprit->cause].key;
    if (!selection->name || selects_name(selection, culprit->site) ||
        selects_name(selection, culprit->function) || (cause && selects_name(selection, cause)))
        return true;
    for (const struct share *line = map_first(&culprit->lines); line; line = map_next(line))
        if (selects_name(selection, line->name))
            return true;
    return false;
}

static void add_stage(struct map *idle, const struct study *study, int64_t from_ns, int64_t to_ns,
                      bool is_steady)
{
    struct blame blame = {0};
    blame_add(&blame, study, &study->window, from_ns, to_ns);
    blame_finish(&blame);
    int64_t unsampled_ns = blame.idle_ns;
    for (const struct culprit *each = map_first(&blame.culprits); each; each = map_next(each)) {
        unsampled_ns -= each->time_ns;
        if (!is_named(study->selection, each))
            continue;
        struct idle_total *total = total_for(idle, each);
        add_capped(is_steady ? &total->time_ns : &total->startup_ns, each->time_ns);
        total->count += is_steady ? each->count : 0;
        for (const struct share *line = map_first(&each->lines);
             line && (is_steady || !total->time_ns); line = map_next(line))
            tally_add(&total->lines, line->name, line->time_ns);
    }
    if (unsampled_ns && !study->selection->name) {
        struct idle_total *total = total_named(idle, "not sampled: in calls, or too brief", NULL);
        add_capped(is_steady ? &total->time_ns : &total->startup_ns, unsampled_ns);
    }
    blame_release(&blame);
}

void idle_add(struct map *idle, const struct study *study)
{
    const struct phases *phases = &study->phases;
    if (!study->trace->stacks.spell_count || !study->gpu_timed)
        return;
    add_stage(idle, study, phases->steady_from_ns, phases->steady_to_ns, true);
    add_stage(idle, study, 0, phases->steady_from_ns, false);
    add_stage(idle, study, phases->steady_to_ns, phases->end_ns, false);
}

static int by_time(const void *left, const void *right)
{
    const struct idle_total *a = left, *b = right;
    int order = descending(a->time_ns, b->time_ns);
    order = order ? order : descending(a->startup_ns, b->startup_ns);
    return order ? order : strcmp(a->label, b->label);
}

void idle_finish(struct map *idle)
{
    for (struct idle_total *total = map_first(idle); total; total = map_next(total)) {
        tally_sort(&total->lines);
        total->library_site = library_line(&total->lines, total->site);
    }
    map_sort(idle, by_time);
}

static void release_total(void *record)
{
    struct idle_total *total = record;
    free(total->site);
    free(total->function);
    free(total->holder);
    free(total->label);
    map_clear(&total->lines, NULL);
}

void idle_release(struct map *idle)
{
    map_clear(idle, release_total);
}
