#include "analysis/study/blame.h"

#include "analysis/study/tally.h"

struct charge {
    const struct origin *origin;
    int64_t time_ns;
};

static void charge(struct blame *blame, const struct origin *origin, int64_t time_ns)
{
    uintptr_t key = (uintptr_t)origin;
    struct charge *entry = map_obtain(&blame->origins, &key, sizeof key, sizeof *entry);
    entry->origin = origin;
    add_capped(&entry->time_ns, time_ns);
    add_capped(&blame->total_ns, time_ns);
}

void blame_merge(struct blame *blame, const struct blame *other)
{
    for (const struct charge *each = map_first(&other->origins); each; each = map_next(each))
        charge(blame, each->origin, each->time_ns);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        add_capped(&blame->phases_ns[phase], other->phases_ns[phase]);
}

void blame_add(struct blame *blame, const struct study *study, const struct call *call,
               int64_t time_ns)
{
    if (!study->origins.roles || time_ns <= 0)
        return;
    charge(blame, origin_of(&study->origins, study->trace, call), time_ns);
    add_capped(&blame->phases_ns[phase_of(&study->origins, study->trace, call)], time_ns);
}

static char *main_operator(const struct blame *blame, int percent)
{
    struct map operators = {0};
    for (const struct charge *each = map_first(&blame->origins); each; each = map_next(each))
        if (each->origin->operator_name)
            tally_add(&operators, each->origin->operator_name, each->time_ns);
    tally_sort(&operators);
    const struct share *first = map_first(&operators);
    char *name =
        first && reaches(first->time_ns, percent, blame->total_ns) ? copy_text(first->name) : NULL;
    map_clear(&operators, NULL);
    return name;
}

struct fold {
    const struct module *module;
    char *path;
    int64_t time_ns;
};

static void release_fold(void *record)
{
    free(((struct fold *)record)->path);
}

static void find_module(struct culprit *culprit, const struct blame *blame,
                        const struct module_tree *tree, int percent)
{
    struct map folds = {0};
    for (const struct charge *each = map_first(&blame->origins); each; each = map_next(each)) {
        for (uint32_t at = each->origin->module; at != NONE; at = module_at(tree, at)->parent) {
            const struct module *module = module_at(tree, at);
            struct fold *fold = map_obtain(&folds, &module->fold, sizeof at, sizeof *fold);
            fold->module = module;
            fold_name(&fold->path, module->path);
            add_capped(&fold->time_ns, each->time_ns);
        }
    }
    const struct fold *best = NULL;
    for (const struct fold *fold = map_first(&folds); fold; fold = map_next(fold))
        if (reaches(fold->time_ns, percent, blame->total_ns) &&
            (!best || fold->module->depth > best->module->depth))
            best = fold;
    if (best) {
        culprit->module = copy_text(best->path);
        culprit->class_name = copy_text(best->module->class_name);
        culprit->module_ns = best->time_ns;
    }
    map_clear(&folds, release_fold);
}

struct culprit blame_settle(const struct blame *blame, const struct study *study, int percent)
{
    struct culprit culprit = {.operator_name = main_operator(blame, percent)};
    find_module(&culprit, blame, &study->origins.tree, percent);
    for (enum phase phase = 0; phase < PHASE_OTHER; phase++)
        if (reaches(blame->phases_ns[phase], percent, blame->total_ns))
            culprit.phase = phase_names[phase];
    return culprit;
}

void blame_release(struct blame *blame)
{
    map_clear(&blame->origins, NULL);
}

char *culprit_text(const struct culprit *culprit)
{
    char *text = copy_text("");
    if (culprit->operator_name)
        append_text(&text, "`%s`%s", culprit->operator_name, culprit->module ? " in " : "");
    if (culprit->module)
        append_text(&text, "`%s`", culprit->module);
    if (culprit->module && *culprit->class_name &&
        strcmp(culprit->module, culprit->class_name) != 0)
        append_text(&text, " (%s)", culprit->class_name);
    if (culprit->phase)
        append_text(&text, "%sthe %s phase", *text ? ", in " : "", culprit->phase);
    return text;
}

void culprit_release(struct culprit *culprit)
{
    free(culprit->operator_name);
    free(culprit->module);
    free(culprit->class_name);
}
