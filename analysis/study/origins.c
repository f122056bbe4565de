#include "analysis/study/origins.h"

#include "analysis/study/torch_stacks.h"

const char *const phase_names[PHASE_COUNT] = {
    [PHASE_DATA] = "data",
    [PHASE_FORWARD] = "forward",
    [PHASE_BACKWARD] = "backward",
    [PHASE_OPTIMIZER] = "optimizer",
    [PHASE_EVALUATION] = "evaluation",
    [PHASE_OTHER] = "other",
};

/* `known` has 1 + the module of each frame that has been asked for. */
static uint32_t module_of(struct module_tree *tree, const struct stacks *stacks, uint32_t frame,
                          uint32_t *known)
{
    uint32_t chain[MAX_STACK_DEPTH], depth = 0;
    for (; frame != NONE && !known[frame]; frame = frame_at(stacks, frame)->parent)
        chain[depth++] = frame;
    uint32_t module = frame == NONE ? NONE : known[frame] - 1;
    while (depth--) {
        const struct frame *each = frame_at(stacks, chain[depth]);
        module = module_number(tree, module, each->name, each->class_name);
        known[chain[depth]] = module + 1;
    }
    return module;
}

/* Tells whether any is PyTorch's. */
static bool read_contexts(struct origins *origins, const struct stack_reader *reader)
{
    const struct stacks *stacks = reader->stacks;
    uint32_t *known = allocate_array(stacks->frames.count, sizeof *known);
    bool has_any = false;
    for (uint32_t i = 0; i < stacks->contexts.count; i++) {
        const struct call_context *context = context_at(stacks, i);
        struct origin *origin = &origins->list[i];
        if (!context)
            continue;
        read_context(reader, context, origin);
        origin->module = module_of(&origins->tree, stacks, context->module, known);
        has_any |= origin->operator_name || origin->phase < PHASE_OTHER;
    }
    free(known);
    return has_any;
}

static uint32_t place_within(struct trace *trace, uint32_t outer, const char *line)
{
    char *key = format_text("%c%u %s", '\n', outer, line);
    uint32_t known = trace->places.count;
    uint32_t index = catalog_number(&trace->places, key, strlen(key), sizeof(struct place));
    free(key);
    if (index == known) {
        struct place *place = catalog_at(&trace->places, index);
        *place = *place_at(trace, outer);
        place->cell = copy_text(place->cell);
        place->library_line = copy_text(line);
        place->whole = outer;
    }
    return index;
}

static void split_places(const struct origins *origins, struct trace *trace)
{
    struct split_place {
        uint32_t outer, inner; /* the second is 0 until it is known */
    } *last = allocate_array(origins->count, sizeof *last);
    EACH_SPECIAL_CALL(trace, call) {
        bool meets_host = call->kind == KIND_SYNC || has_trait(trace, call, UPLOADS | DOWNLOADS);
        const struct place *place = place_at(trace, call->place);
        if (!meets_host || call->context == NONE || !place->cell || place->library_line)
            continue;
        const char *line = origins->list[call->context].library_line;
        struct split_place *split = &last[call->context];
        if (line && (!split->inner || split->outer != call->place))
            *split = (struct split_place){call->place, place_within(trace, call->place, line)};
        call->place = line ? split->inner : call->place;
    }
    free(last);
}

void origins_find(struct origins *origins, struct trace *trace)
{
    const struct stacks *stacks = &trace->stacks;
    if (!stacks->contexts.count)
        return;
    origins->count = stacks->contexts.count + trace->range_tree.count + 1;
    origins->list = allocate_array(origins->count, sizeof *origins->list);
    for (uint32_t i = 0; i < origins->count; i++)
        origins->list[i] = (struct origin){
            .module = NONE, .phase = PHASE_UNKNOWN, .captured_phase = PHASE_UNKNOWN};
    origins->signs = signs_of_frames(stacks);
    const struct stack_reader reader = {stacks, .signs = origins->signs};
    bool has_torch = read_contexts(origins, &reader);
    bool has_xla = read_xla_names(origins->list + stacks->contexts.count, &origins->tree, trace);
    for (uint32_t i = 0; !has_torch && i < stacks->contexts.count; i++)
        origins->list[i].phase = PHASE_OTHER;
    if (has_torch || has_xla)
        origins->roles = allocate_array(trace->call_count, sizeof *origins->roles);
    split_places(origins, trace);
}

void origins_release(struct origins *origins)
{
    for (uint32_t i = 0; i < origins->count; i++) {
        free(origins->list[i].operator_name);
        free(origins->list[i].library_line);
    }
    free(origins->list);
    free(origins->roles);
    free(origins->signs);
    module_tree_release(&origins->tree);
}
