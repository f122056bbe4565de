/* Gives a phase to the calls whose stacks do not settle it: uploads, the loss, and evaluation. */
#include "analysis/study/origins.h"

struct settler {
    struct origins *origins;
    const struct trace *trace;
    const struct steps *steps;
    bool *recurs;                     /* for each origin: it makes calls in the loop */
    bool *is_trained;                 /* for each outermost module */
    const struct call *last_backward; /* or NULL */
};

static struct call_role *role_of(const struct settler *settler, const struct call *call)
{
    return &settler->origins->roles[call - settler->trace->calls];
}

static const struct step *step_of(const struct settler *settler, const struct call *call)
{
    return step_at(settler->steps, call->start_ns);
}

/* Also gives each call the role that its own stack says. */
static void survey(struct settler *settler)
{
    const struct origins *origins = settler->origins;
    const struct trace *trace = settler->trace;
    uint32_t *last_ranges = allocate_array(trace->threads.count, sizeof *last_ranges);
    for (const struct call *call = trace->calls; call < trace->calls + trace->call_count;
         call = next_call(call)) {
        uint32_t index = origin_index(origins, trace, call);
        const struct origin *origin = &origins->list[index];
        const struct call_context *context = context_at(&trace->stacks, call->context);
        bool begins_run = origin->is_xla ? last_ranges[call->thread] != call->range + 1
                                         : !context || !context->is_again;
        *role_of(settler, call) = (struct call_role){(uint8_t)origin->phase, begins_run};
        last_ranges[call->thread] = call->range + 1;
        if (call < trace->calls + trace->first_started)
            continue;
        settler->recurs[index] =
            settler->recurs[index] || !settler->steps->count || step_of(settler, call);
        if (origin->phase != PHASE_BACKWARD)
            continue;
        settler->last_backward = call;
        if (origin->module != NONE)
            settler->is_trained[module_at(&origins->tree, origin->module)->root] = true;
    }
    free(last_ranges);
}

/* Plain inference and a frozen teacher have no_grad too. So it must be a model that the program
 * trains, run outside its steps. */
static bool evaluates(const struct settler *settler, const struct origin *origin,
                      const struct call *call)
{
    if (!settler->last_backward || origin->is_xla)
        return false;
    const struct step *step = step_of(settler, call);
    if (step && step->stage == STAGE_EVALUATION)
        return true;
    bool is_outside =
        settler->steps->count ? !step || is_interlude(step) : call > settler->last_backward;
    return is_outside && origin->no_grad && origin->module != NONE &&
           settler->is_trained[module_at(&settler->origins->tree, origin->module)->root];
}

static void settle_alone(const struct settler *settler)
{
    const struct trace *trace = settler->trace;
    uint8_t *before = allocate_array(trace->threads.count, sizeof *before);
    EACH_CALL(trace, call) {
        uint32_t index = origin_index(settler->origins, trace, call);
        const struct origin *origin = &settler->origins->list[index];
        enum phase phase = origin->phase;
        if (call->marks & ENDS_COPY)
            phase = before[call->thread];
        else if (phase == PHASE_FORWARD && evaluates(settler, origin, call))
            phase = PHASE_EVALUATION;
        else if (phase == PHASE_UNKNOWN && has_trait(trace, call, UPLOADS) &&
                 settler->recurs[index] && call->context != NONE)
            phase = PHASE_DATA;
        role_of(settler, call)->phase = before[call->thread] = (uint8_t)phase;
    }
    free(before);
}

/* A thread's calls since its last one of a known phase. */
struct open_run {
    const struct call *before; /* that one; or NULL */
    uint32_t *calls, count;
    bool is_evaluating;
};

/* Reading a result is logging, and no part of computing the loss. */
static bool computes(const struct trace *trace, const struct call *call)
{
    return call->context != NONE && call->kind != KIND_SYNC && !has_trait(trace, call, DOWNLOADS);
}

/* What leads to a backward pass within a step is its forward pass, with or without modules. So is
 * what lies between two modules there. */
static void close_run(const struct settler *settler, struct open_run *run, const struct call *next)
{
    const struct trace *trace = settler->trace;
    enum phase phase = role_of(settler, next)->phase;
    const struct step *step = run->count ? step_of(settler, next) : NULL;
    bool follows_forward = run->count && run->before &&
                           role_of(settler, run->before)->phase == PHASE_FORWARD &&
                           step_of(settler, run->before) == step;
    bool leads_backward = phase == PHASE_BACKWARD;
    for (uint32_t i = 0; i < run->count; i++) {
        const struct call *call = &trace->calls[run->calls[i]];
        bool has_grad = !origin_of(settler->origins, trace, call)->no_grad;
        bool is_forward = follows_forward ? leads_backward || (step && phase == PHASE_FORWARD)
                                          : leads_backward && step && has_grad;
        if (is_forward && computes(trace, call) && step_of(settler, call) == step)
            role_of(settler, call)->phase = PHASE_FORWARD;
    }
    if (run->count)
        free(run->calls);
    *run = (struct open_run){.before = next,
                             .is_evaluating = phase == PHASE_EVALUATION ||
                                              (run->is_evaluating && phase == PHASE_DATA)};
}

static void settle_by_neighbours(const struct settler *settler)
{
    const struct trace *trace = settler->trace;
    struct open_run *runs = allocate_array(trace->threads.count, sizeof *runs);
    struct open_run *latest = NULL; /* autograd's thread goes on from the one that called it */
    EACH_CALL(trace, call) {
        struct open_run *run = &runs[call->thread];
        struct call_role *role = role_of(settler, call);
        if (role->phase == PHASE_BACKWARD && latest && latest != run && latest->count)
            close_run(settler, latest, call);
        if (role->phase != PHASE_UNKNOWN) {
            close_run(settler, run, call);
            continue;
        }
        const struct step *step = run->is_evaluating ? step_of(settler, call) : NULL;
        if (run->is_evaluating && (!step || is_interlude(step)) &&
            origin_of(settler->origins, trace, call)->no_grad) {
            role->phase = PHASE_EVALUATION;
            continue;
        }
        run->calls = make_room(run->calls, run->count, sizeof *run->calls);
        run->calls[run->count++] = (uint32_t)(call - trace->calls);
        latest = run;
    }
    for (uint32_t i = 0; i < trace->threads.count; i++)
        free(runs[i].calls);
    free(runs);
}

/* A node has the phase of the call that was captured for it, unless a compiler hid that. */
static void settle_captures(struct origins *origins, const struct trace *trace)
{
    EACH_SPECIAL_CALL(trace, call) {
        struct origin *origin = &origins->list[origin_index(origins, trace, call)];
        if (((call->tags & TAG_CAPTURED) || call->kind == KIND_GRAPH) &&
            origin->captured_phase == PHASE_UNKNOWN)
            origin->captured_phase = phase_of(origins, trace, call);
    }
    for (struct origin *each = origins->list; each < origins->list + origins->count; each++)
        if (each->captured_phase == PHASE_UNKNOWN)
            each->captured_phase = each->phase == PHASE_UNKNOWN ? PHASE_OTHER : each->phase;
}

void origins_find_roles(struct origins *origins, const struct trace *trace,
                        const struct steps *steps)
{
    if (!origins->roles)
        return;
    struct settler settler = {origins,
                              trace,
                              steps,
                              allocate_array(origins->count, sizeof(bool)),
                              allocate_array(origins->tree.modules.count, sizeof(bool)),
                              NULL};
    survey(&settler);
    settle_alone(&settler);
    settle_by_neighbours(&settler);
    for (uint32_t i = 0; i < trace->call_count; i++)
        if (origins->roles[i].phase == PHASE_UNKNOWN)
            origins->roles[i].phase = PHASE_OTHER;
    settle_captures(origins, trace);
    free(settler.recurs);
    free(settler.is_trained);
}
