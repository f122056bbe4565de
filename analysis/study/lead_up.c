#include "analysis/study/lead_up.h"

#include "analysis/study/torch_stacks.h"

/* Adds the time in which the host was seen in some phase. */
static void add_seen(const struct study *study, const struct gap *gap, int64_t seen_ns[PHASE_COUNT])
{
    const struct stack_reader reader = {&study->trace->stacks, .signs = study->origins.signs};
    int64_t to_ns = gap->from_ns + gap->host_ns;
    EACH_ACTIVITY(study, activity, gap->from_ns, to_ns) {
        enum phase phase = activity->cause == CAUSE_DATA_LOADER
                               ? PHASE_DATA
                               : phase_of_stack(&reader, activity->python);
        if (phase != PHASE_UNKNOWN)
            seen_ns[phase] +=
                host_code_within(study, &study->window, most(gap->from_ns, activity->from_ns),
                                 least(activity->to_ns, to_ns));
    }
}

/* Whether the calls on both sides are of one phase of one step, which then never left off. */
static bool stays_in_phase(const struct study *study, const struct gap *gap, enum phase phase)
{
    const struct step *step = step_at(&study->steps, gap->call->start_ns);
    return step && gap->previous && !study->steps.overlap &&
           phase_of(&study->origins, study->trace, gap->previous) == phase &&
           step_at(&study->steps, gap->previous->start_ns) == step;
}

/* A short gap is the cost of making its call. A long one may be anything, such as a loader's stall,
 * so it goes to the phase that the host was seen in, or else to what both its sides share. */
void lead_up_to(const struct study *study, const struct gap *gap, struct lead_up *lead)
{
    const struct trace *trace = study->trace;
    const struct origins *origins = &study->origins;
    const struct call *call = gap->call;
    enum phase phase = phase_of(origins, trace, call);
    *lead =
        (struct lead_up){.module = origin_of(origins, trace, call)->module, .is_operators = true};
    int64_t to_ns = gap->from_ns + gap->host_ns;
    int64_t left_ns = host_code_within(study, &study->window, gap->from_ns, to_ns);
    if (study->activities.gpu_waits.count)
        lead->waiting_ns = spans_within(&study->window, gap->from_ns, to_ns) - left_ns;
    if (is_dispatch(trace, gap, gap->host_ns)) {
        lead->phases_ns[phase] = lead->inside_ns = is_one_time(call) ? 0 : left_ns;
        return;
    }
    if (gap_is_startup(study, gap))
        return;

    add_seen(study, gap, lead->phases_ns);
    if (phase == PHASE_EVALUATION) {
        lead->phases_ns[phase] += lead->phases_ns[PHASE_FORWARD];
        lead->phases_ns[PHASE_FORWARD] = 0;
    }
    for (enum phase each = 0; each < PHASE_COUNT; each++)
        left_ns -= lead->phases_ns[each];
    lead->is_operators = !origins->roles[call - trace->calls].begins_run;
    bool stays = lead->is_operators || stays_in_phase(study, gap, phase);
    lead->phases_ns[stays ? phase : PHASE_OTHER] += left_ns;
    lead->inside_ns = stays ? lead->phases_ns[phase] : 0;
    if (stays && !lead->is_operators)
        lead->module = common_module(&origins->tree, lead->module,
                                     origin_of(origins, trace, gap->previous)->module);
}
