#include "analysis/study/attribution.h"

#include "analysis/study/tally.h"

struct charge {
    const struct origin *origin;
    int64_t time_ns;
};

static void charge(struct charges *charges, const struct origin *origin, int64_t time_ns)
{
    uintptr_t key = (uintptr_t)origin;
    struct charge *entry = map_obtain(&charges->origins, &key, sizeof key, sizeof *entry);
    entry->origin = origin;
    add_capped(&entry->time_ns, time_ns);
    add_capped(&charges->total_ns, time_ns);
}

void charges_merge(struct charges *charges, const struct charges *other)
{
    for (const struct charge *each = map_first(&other->origins); each; each = map_next(each))
        charge(charges, each->origin, each->time_ns);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        add_capped(&charges->phases_ns[phase], other->phases_ns[phase]);
}

void charges_add(struct charges *charges, const struct study *study, const struct call *call,
                 int64_t time_ns)
{
    if (!study->origins.roles || time_ns <= 0)
        return;
    charge(charges, origin_of(&study->origins, study->trace, call), time_ns);
    add_capped(&charges->phases_ns[phase_of(&study->origins, study->trace, call)], time_ns);
}

static char *main_operator(const struct charges *charges, int percent)
{
    struct map operators = {0};
    for (const struct charge *each = map_first(&charges->origins); each; each = map_next(each))
        if (each->origin->operator_name)
            tally_add(&operators, each->origin->operator_name, each->time_ns);
    tally_sort(&operators);
    const struct share *first = map_first(&operators);
    char *name = first && reaches(first->time_ns, percent, charges->total_ns)
                     ? copy_text(first->name)
                     : NULL;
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

static void find_module(struct attribution *attribution, const struct charges *charges,
                        const struct module_tree *tree, int percent)
{
    struct map folds = {0};
    for (const struct charge *each = map_first(&charges->origins); each; each = map_next(each)) {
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
        if (reaches(fold->time_ns, percent, charges->total_ns) &&
            (!best || fold->module->depth > best->module->depth))
            best = fold;
    if (best) {
        attribution->module = copy_text(best->path);
        attribution->class_name = copy_text(best->module->class_name);
        attribution->module_ns = best->time_ns;
    }
    map_clear(&folds, release_fold);
}

struct attribution attribute(const struct charges *charges, const struct study *study, int percent)
{
    struct attribution attribution = {.operator_name = main_operator(charges, percent)};
    find_module(&attribution, charges, &study->origins.tree, percent);
    for (enum phase phase = 0; phase < PHASE_OTHER; phase++)
        if (reaches(charges->phases_ns[phase], percent, charges->total_ns))
            attribution.phase = phase_names[phase];
    return attribution;
}

void charges_release(struct charges *charges)
{
    map_clear(&charges->origins, NULL);
}

char *attribution_text(const struct attribution *attribution)
{
    char *text = copy_text("");
    if (attribution->operator_name)
        append_text(&text, "`%s`%s", attribution->operator_name, attribution->module ? " in " : "");
    if (attribution->module)
        append_text(&text, "`%s`", attribution->module);
    if (attribution->module && *attribution->class_name &&
        strcmp(attribution->module, attribution->class_name) != 0)
        append_text(&text, " (%s)", attribution->class_name);
    if (attribution->phase)
        append_text(&text, "%sthe %s phase", *text ? ", in " : "", attribution->phase);
    return text;
}

void attribution_release(struct attribution *attribution)
{
    free(attribution->operator_name);
    free(attribution->module);
    free(attribution->class_name);
}
