#include "analysis/findings/launch_loop.h"

/* The first that fits holds. */
static const struct {
    const char *in_name;
    enum kernel_class class;
} classes[] = {
    {"multi_tensor_apply", FOREACH},
    {"elementwise_kernel", POINTWISE},
    {"splitKreduce", MATRIX},
    {"reduce_kernel", POINTWISE},
    {"CatArray", POINTWISE},
    {"SoftMax", POINTWISE},
    {"softmax_warp", POINTWISE},
    {"_norm_", POINTWISE},
    {"cudnn::bn_", POINTWISE},
    {"cupy_", POINTWISE},
    {"gemm", MATRIX},
    {"gemv", MATRIX},
    {"nvjet", MATRIX},
    {"cutlass", MATRIX},
    {"cublas", MATRIX},
    {"cudnn", MATRIX},
    {"xmma", MATRIX},
    {"fmha", MATRIX},
    {"flash", MATRIX},
};

static enum kernel_class class_of(const struct label *label)
{
    if (label->kind != KIND_KERNEL)
        return label->kind == KIND_MEMCPY ? POINTWISE : OTHER_KERNEL;
    for (size_t i = 0; i < COUNT_OF(classes) && !is_inductors(label); i++)
        if (strstr(label->name, classes[i].in_name))
            return classes[i].class;
    return OTHER_KERNEL;
}

const struct step *step_in_loop(const struct launch_loop *loop, const struct call *call,
                                const struct step *near)
{
    const struct step *step = loop->steps ? step_near(&loop->study->steps, call, near) : NULL;
    return step && !is_interlude(step) ? step : NULL;
}

bool is_surveyed(const struct launch_loop *loop, const struct call *call)
{
    return (call->marks & SELECTED) && (!loop->steps || is_in_typical_step(loop->study, call));
}

/* 0 unless this is the steps' loop. */
static int64_t count_steps(const struct launch_loop *loop)
{
    const struct study *study = loop->study;
    if (!study->pace.leads || study->steps.overlap)
        return 0;
    int64_t steps = 0, launches = 0, in_steps = 0;
    const struct step *latest = NULL;
    EACH_LOOP_CALL(loop, call) {
        if (!is_launched(study->trace, call) || !is_routine(study, call))
            continue;
        latest = step_near(&study->steps, call, latest);
        launches++;
        in_steps += latest && !is_interlude(latest);
    }
    EACH_STEP(study, step)
        steps += (is_typical(step) || !study->pace.typical) &&
                 step->host_end_ns > loop->first->start_ns &&
                 step->start_ns <= loop->last->start_ns;
    return reaches(in_steps, MAIN_PART_PERCENT, launches) ? steps : 0;
}

static enum role role_by_phase(const struct launch_loop *loop, const struct call *call)
{
    switch (phase_of(&loop->study->origins, loop->study->trace, call)) {
    case PHASE_FORWARD:
    case PHASE_BACKWARD:
        return IN_MODEL;
    case PHASE_OPTIMIZER:
        return IN_OPTIMIZER;
    default:
        return AROUND_MODEL;
    }
}

/* Sampling, loading and logging multiply no matrices. So with no stacks, the model is what lies
 * between a step's first such kernel and its last, unless the host waits on the way. */
static void guess_model(struct launch_loop *loop)
{
    const struct trace *trace = loop->study->trace;
    const struct call *previous = NULL;
    const struct step *step = NULL;
    EACH_LOOP_CALL(loop, call) {
        const struct step *before = step;
        step = step_in_loop(loop, call, step);
        if (step != before || breaks_graph(call))
            previous = NULL;
        if (role_in(loop, call) == NO_LAUNCH)
            continue;
        if (loop->classes[call->label] == FOREACH)
            loop->roles[call - loop->first] = IN_OPTIMIZER;
        if (loop->classes[call->label] != MATRIX && !is_inductors(label_at(trace, call->label)))
            continue;
        for (const struct call *each = previous ? previous : call; each <= call; each++)
            if (role_in(loop, each) != NO_LAUNCH)
                loop->roles[each - loop->first] = IN_MODEL;
        previous = call;
    }
}

/* Evaluations and other work between the steps would need graphs of their own. */
static void find_roles(struct launch_loop *loop)
{
    const struct study *study = loop->study;
    bool is_torch = study->toolkit.framework == FRAMEWORK_PYTORCH;
    const struct step *step = NULL;
    EACH_LOOP_CALL(loop, call) {
        step = step_in_loop(loop, call, step);
        if (!is_launched(study->trace, call) || !is_routine(study, call) || (loop->steps && !step))
            continue;
        enum role role = AROUND_MODEL;
        if (is_torch && study->origins.roles)
            role = role_by_phase(loop, call);
        else if (study->toolkit.framework == FRAMEWORK_CUPY && loop->classes[call->label] == MATRIX)
            role = IN_MODEL;
        loop->has_phases |= is_torch && role != AROUND_MODEL;
        loop->roles[call - loop->first] = (uint8_t)role;
    }
    if (is_torch && !loop->has_phases)
        guess_model(loop);
}

static void add_up(struct launch_loop *loop)
{
    const struct trace *trace = loop->study->trace;
    EACH_LOOP_CALL(loop, call) {
        if (!is_surveyed(loop, call))
            continue;
        loop->waits += breaks_graph(call);
        if (role_in(loop, call) == NO_LAUNCH)
            continue;
        loop->launches++;
        loop->of_role[role_in(loop, call)]++;
        loop->of_class[loop->classes[call->label]]++;
        loop->compiled += is_inductors(label_at(trace, call->label));
        loop->graphs += call->kind == KIND_GRAPH;
        loop->graphs_ns += call->kind == KIND_GRAPH ? or_zero(call->exec_ns) : 0;
        loop->exec_ns += or_zero(call->exec_ns);
    }
}

void launch_loop_survey(struct launch_loop *loop)
{
    const struct trace *trace = loop->study->trace;
    loop->roles = allocate_array((size_t)(loop->last - loop->first) + 1, sizeof *loop->roles);
    loop->classes = allocate_array(trace->labels.count, sizeof *loop->classes);
    for (uint32_t i = 0; i < trace->labels.count; i++)
        loop->classes[i] = (uint8_t)class_of(label_at(trace, i));
    loop->steps = count_steps(loop);
    find_roles(loop);
    add_up(loop);
    find_form(loop);
    find_owner(loop);
}

void launch_loop_release(struct launch_loop *loop)
{
    free(loop->roles);
    free(loop->classes);
    free(loop->main_program);
}
