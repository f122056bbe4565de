#include "analysis/tables/flame_stacks.h"

#include "analysis/study/tally.h"
#include "analysis/study/torch_stacks.h"

#include <inttypes.h>

/* Outermost last. */
struct chain {
    uint32_t links[MAX_STACK_DEPTH], length;
};

static void chain_frames(struct chain *chain, const struct stacks *stacks, uint32_t frame)
{
    for (chain->length = 0; frame != NONE; frame = frame_at(stacks, frame)->parent)
        chain->links[chain->length++] = frame;
}

/* Under an operator they are the dispatcher's, and would only crowd a page. */
static bool shows_native(const struct study *study, const struct call_context *context)
{
    return study->selection->stacks == WHOLE_STACKS ||
           (context->operator_frame == NONE && !study->origins.roles);
}

static void name_native_frames(const struct flame_stacks *stacks)
{
    const struct trace *trace = stacks->study->trace;
    bool *is_wanted = allocate_array(trace->stacks.frames.count, sizeof *is_wanted);
    struct code_address *addresses = NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < trace->stacks.contexts.count; i++) {
        const struct call_context *context = context_at(&trace->stacks, i);
        uint32_t at = context && shows_native(stacks->study, context) ? context->native : NONE;
        while (at != NONE && !is_wanted[at]) {
            const struct frame *frame = frame_at(&trace->stacks, at);
            is_wanted[at] = true;
            addresses = make_room(addresses, count, sizeof *addresses);
            addresses[count++] =
                (struct code_address){(uint64_t)frame->module, (uint64_t)frame->offset, at, NULL};
            at = frame->parent;
        }
    }
    sources_name_code(trace->sources, addresses, count);
    for (size_t i = 0; i < count; i++)
        stacks->names[addresses[i].index] = addresses[i].name;
    free(addresses);
    free(is_wanted);
}

struct flame_stacks flame_stacks_new(struct flame *flame, const struct study *study)
{
    struct flame_stacks stacks = {
        flame, study, allocate_array(study->trace->stacks.frames.count, sizeof(char *)), {0}};
    name_native_frames(&stacks);
    return stacks;
}

void flame_stacks_release(struct flame_stacks *stacks)
{
    for (uint32_t i = 0; i < stacks->study->trace->stacks.frames.count; i++)
        free(stacks->names[i]);
    free(stacks->names);
    map_clear(&stacks->known, NULL);
}

static uint32_t enter_frame(struct flame_stacks *stacks, uint32_t node, uint32_t index)
{
    const struct stacks *frames = &stacks->study->trace->stacks;
    const struct frame *frame = frame_at(frames, index);
    if (frame->kind == FRAME_OPERATOR)
        return flame_child(stacks->flame, node, FLAME_OPERATOR, frame->name);
    if (frame->kind == FRAME_NATIVE)
        return flame_child(stacks->flame, node, FLAME_NATIVE, stacks->names[index]);
    const struct code_file *file = file_of(frames, frame);
    /* A generated file's name differs from run to run, and nobody can look its lines up. */
    if (!stacks->names[index])
        stacks->names[index] =
            !file || file->owner == OWNED_BY_GENERATOR
                ? format_text("%s (%s)", frame->name, file ? "generated" : "?")
                : format_text("%s (%s:%" PRId64 ")", frame->name, short_path(file), frame->line);
    return flame_child(stacks->flame, node,
                       file && file->owner == OWNED_BY_USER ? FLAME_USER : FLAME_LIBRARY,
                       stacks->names[index]);
}

static uint32_t enter_frames(struct flame_stacks *stacks, uint32_t node, uint32_t innermost)
{
    struct chain chain;
    chain_frames(&chain, &stacks->study->trace->stacks, innermost);
    while (chain.length)
        node = enter_frame(stacks, node, chain.links[--chain.length]);
    return node;
}

static uint32_t enter_module(struct flame_stacks *stacks, uint32_t node, uint32_t index)
{
    const struct module *module = module_at(&stacks->study->origins.tree, index);
    char *words = module_words(module->pattern, module->class_name);
    node = flame_child(stacks->flame, node, FLAME_MODULE, words);
    free(words);
    return node;
}

/* Each module takes the place of its `__call__`. In a backward pass there is none, and they follow
 * Python's frames. */
static uint32_t enter_python(struct flame_stacks *stacks, uint32_t python, uint32_t module)
{
    const struct stacks *frames = &stacks->study->trace->stacks;
    uint32_t modules[MAX_MODULE_DEPTH], depth = 0, calls = 0, node = NONE;
    for (; module != NONE; module = module_at(&stacks->study->origins.tree, module)->parent)
        modules[depth++] = module;
    struct chain chain;
    chain_frames(&chain, frames, python);
    for (uint32_t i = 0; i < chain.length; i++)
        calls += is_module_call(frames, frame_at(frames, chain.links[i]));
    bool interleaves = calls == depth;
    while (chain.length) {
        uint32_t index = chain.links[--chain.length];
        if (interleaves && depth && is_module_call(frames, frame_at(frames, index)))
            node = enter_module(stacks, node, modules[--depth]);
        else if (!is_module_dispatch(frames, frame_at(frames, index)))
            node = enter_frame(stacks, node, index);
    }
    while (depth)
        node = enter_module(stacks, node, modules[--depth]);
    return node;
}

static uint32_t enter_context(struct flame_stacks *stacks, const struct call *call,
                              const struct call_context *context)
{
    const struct study *study = stacks->study;
    const struct origin *origin = origin_of(&study->origins, study->trace, call);
    uint32_t node = enter_python(stacks, context->python, origin->module);
    node = enter_frames(stacks, node, context->operator_frame);
    if (origin->is_xla && origin->operator_name)
        node = flame_child(stacks->flame, node, FLAME_OPERATOR, origin->operator_name);
    return shows_native(study, context) ? enter_frames(stacks, node, context->native) : node;
}

static uint32_t enter_site(struct flame_stacks *stacks, uint32_t node, uint32_t place)
{
    const char *site = place == NONE ? "" : site_of(stacks->study->trace, place);
    return *site ? flame_child(stacks->flame, node, FLAME_USER, site) : node;
}

static uint32_t enter_ranges(struct flame_stacks *stacks, uint32_t range)
{
    const struct trace *trace = stacks->study->trace;
    uint32_t labels[MAX_RANGE_DEPTH + 1], depth = 0, node = NONE;
    for (; range != NONE && depth < COUNT_OF(labels); range = trace->ranges[range].parent)
        labels[depth++] = trace->ranges[range].label;
    while (depth)
        node =
            flame_child(stacks->flame, node, FLAME_MODULE, label_at(trace, labels[--depth])->name);
    return node;
}

uint32_t node_of_call(struct flame_stacks *stacks, const struct call *call)
{
    const struct trace *trace = stacks->study->trace;
    const uint32_t key[] = {call->context, call->label, call->place,
                            call->range == NONE ? NONE : trace->ranges[call->range].node};
    uint32_t *known = map_find(&stacks->known, key, sizeof key);
    if (known)
        return *known;
    const struct call_context *context = context_at(&trace->stacks, call->context);
    uint32_t node = context ? enter_context(stacks, call, context)
                            : enter_site(stacks, enter_ranges(stacks, call->range), call->place);
    node = flame_child(stacks->flame, node, FLAME_LEAF, label_title(label_at(trace, call->label)));
    return *(uint32_t *)map_add(&stacks->known, key, sizeof key, sizeof node) = node;
}

uint32_t node_of_activity(struct flame_stacks *stacks, const struct activity *activity)
{
    const uint32_t key[] = {activity->python, activity->place, activity->cause};
    uint32_t *known = map_find(&stacks->known, key, sizeof key);
    if (known)
        return *known;
    uint32_t node = activity->python == NONE ? enter_site(stacks, NONE, activity->place)
                                             : enter_python(stacks, activity->python, NONE);
    const char *cause = cause_words[activity->cause].key;
    char *name = format_text("[%s]", cause ? cause : "host");
    node = flame_child(stacks->flame, node, FLAME_LEAF, name);
    free(name);
    return *(uint32_t *)map_add(&stacks->known, key, sizeof key, sizeof node) = node;
}
