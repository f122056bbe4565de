/* Tells whose loop it is. In a library's, the remedy is a setting and not an edit. */
#include "analysis/findings/launch_loop.h"

#define XLA_PROGRAM "XlaModule:#hlo_module="

static const struct {
    const char *in_path;
    enum loop_owner owner;
} owners[] = {
    {"/transformers/generation/", GENERATE},  {"/transformers/trainer.py", TRAINER},
    {"/lightning/pytorch/loops/", LIGHTNING}, {"/pytorch_lightning/loops/", LIGHTNING},
    {"/diffusers/pipelines/", DIFFUSERS},
};

/* The first that a launch is under holds. */
static const struct {
    const char *name, *word;
} sizing_operators[] = {
    {"aten::nonzero_static", NULL}, {"aten::masked_select", "masked_select"},
    {"aten::_unique", "unique"},    {"aten::unique", "unique"},
    {"aten::nonzero", "nonzero"},
};

static const char *sizing_operator_of(const struct stacks *stacks,
                                      const struct call_context *context)
{
    for (size_t i = 0; i < COUNT_OF(sizing_operators); i++)
        if (is_under_operator(stacks, context, sizing_operators[i].name))
            return sizing_operators[i].word;
    return NULL;
}

/* The innermost, since a trainer may generate. */
static enum loop_owner owner_of_stack(const struct stacks *stacks, uint32_t python)
{
    for (uint32_t at = python; at != NONE; at = frame_at(stacks, at)->parent)
        for (size_t i = 0; i < COUNT_OF(owners); i++)
            if (is_library_frame(stacks, frame_at(stacks, at), owners[i].in_path))
                return owners[i].owner;
    return USERS_LOOP;
}

static void read_stacks(struct launch_loop *loop, const int64_t *of_context)
{
    const struct stacks *stacks = &loop->study->trace->stacks;
    int64_t of_owner[OWNER_COUNT] = {0}, in_optimizer = 0;
    for (uint32_t i = 0; i < stacks->contexts.count; i++) {
        const struct call_context *context = context_at(stacks, i);
        if (!of_context[i] || !context || context->python == NONE)
            continue;
        of_owner[owner_of_stack(stacks, context->python)] += of_context[i];
        const struct frame *innermost = frame_at(stacks, context->python);
        if (is_library_frame(stacks, innermost, "/torch/optim/"))
            in_optimizer += of_context[i];
        loop->has_sgd |= is_library_frame(stacks, innermost, "/torch/optim/sgd.py");
        const char *sizing = sizing_operator_of(stacks, context);
        if (sizing && of_context[i] >= RECURRING_FORM_COUNT)
            loop->sizing_operator = sizing;
        if (is_library_frame(stacks, innermost, "/transformers/cache_utils.py")) {
            loop->has_growing_cache |= is_under_operator(stacks, context, "aten::cat");
            loop->has_static_cache |= is_under_operator(stacks, context, "aten::index_copy");
        }
    }
    loop->has_torch_optimizer = reaches(in_optimizer, MAIN_PART_PERCENT, loop->launches);
    for (enum loop_owner owner = GENERATE; owner < OWNER_COUNT; owner++)
        if (reaches(of_owner[owner], MAIN_PART_PERCENT, loop->launches))
            loop->owner = owner;
}

/* A line that calls a model launches only that, and waits on another line if at all. */
static bool is_one_call(const struct launch_loop *loop)
{
    const struct trace *trace = loop->study->trace;
    int64_t *at_place = allocate_array(trace->places.count, sizeof *at_place), waits = 0;
    uint32_t chief = site_place(trace, loop->first);
    EACH_LOOP_CALL(loop, call) {
        uint32_t place = site_place(trace, call);
        if (role_in(loop, call) != NO_LAUNCH && is_surveyed(loop, call) &&
            ++at_place[place] > at_place[chief])
            chief = place;
    }
    bool has_all = reaches(at_place[chief], ONE_LINE_PERCENT, loop->launches);
    free(at_place);
    EACH_LOOP_CALL(loop, call)
        waits += breaks_graph(call) && is_surveyed(loop, call) && site_place(trace, call) == chief;
    int64_t outside = loop->launches - loop->of_role[IN_MODEL];
    return has_all && *site_of(trace, chief) && reaches(waits, MAIN_PART_PERCENT, loop->steps) &&
           reaches(waits, MAIN_PART_PERCENT, loop->waits) &&
           outside >= loop->steps * LAUNCHES_BETWEEN_WAITS &&
           (loop->graphs || reaches(loop->of_role[IN_MODEL], MAIN_PART_PERCENT, loop->launches));
}

/* The range that XLA puts around one run of a compiled program; or NONE. */
static uint32_t program_around(const struct trace *trace, uint32_t range)
{
    while (range != NONE && strncmp(label_at(trace, trace->ranges[range].label)->name, XLA_PROGRAM,
                                    strlen(XLA_PROGRAM)) != 0)
        range = trace->ranges[range].parent;
    return range;
}

/* Outside jax.jit, each operation on an array is a program of a kernel or two. */
static void count_programs(struct launch_loop *loop)
{
    const struct trace *trace = loop->study->trace;
    struct program {
        int64_t launches, longest_run;
    } *programs = allocate_array(trace->labels.count, sizeof *programs);
    uint32_t last_range = NONE;
    int64_t run = 0;
    EACH_LOOP_CALL(loop, call) {
        bool counts = role_in(loop, call) != NO_LAUNCH && is_surveyed(loop, call);
        uint32_t range = counts ? program_around(trace, call->range) : NONE;
        if (range == NONE)
            continue;
        run = range == last_range ? run : 0;
        run += call->kind == KIND_GRAPH ? LAUNCHES_BETWEEN_WAITS : 1;
        last_range = range;
        struct program *program = &programs[trace->ranges[range].label];
        program->launches++;
        program->longest_run = most(program->longest_run, run);
    }
    const char *name = NULL;
    int64_t longest_run = LAUNCHES_BETWEEN_WAITS - 1;
    for (uint32_t i = 0; i < trace->labels.count; i++) {
        if (!reaches(programs[i].launches, MAIN_PART_PERCENT, loop->steps))
            continue;
        loop->programs++;
        if (programs[i].longest_run > longest_run) {
            longest_run = programs[i].longest_run;
            name = label_at(trace, i)->name + strlen(XLA_PROGRAM);
        }
    }
    loop->main_program = name ? format_text("%.*s", (int)strcspn(name, ",#"), name) : NULL;
    free(programs);
}

void find_owner(struct launch_loop *loop)
{
    const struct study *study = loop->study;
    if (study->toolkit.framework == FRAMEWORK_JAX)
        count_programs(loop);
    if (study->toolkit.framework != FRAMEWORK_PYTORCH)
        return;
    int64_t *of_context = allocate_array(study->trace->stacks.contexts.count, sizeof *of_context);
    EACH_LOOP_CALL(loop, call)
        if (role_in(loop, call) != NO_LAUNCH && call->context != NONE && is_surveyed(loop, call))
            of_context[call->context]++;
    read_stacks(loop, of_context);
    free(of_context);
    if (loop->owner == USERS_LOOP && loop->steps && is_one_call(loop))
        loop->owner = UNNAMED_LIBRARY;
}
