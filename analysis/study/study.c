#include "analysis/study/study.h"

#include "analysis/support/message.h"
#include "analysis/support/threads.h"

static void order_gpu_work(struct study *study)
{
    const struct trace *trace = study->trace;
    study->gpu_order = allocate_array(trace->call_count, sizeof *study->gpu_order);
    EACH_CALL(trace, call) {
        if (is_timed_work(call))
            study->gpu_order[study->gpu_order_count++] =
                (struct keyed){.key = call->gpu_start_ns, .index = (uint32_t)(call - trace->calls)};
        spans_add(&study->blocked, call->start_ns, call->start_ns + waited_ns(call));
    }
    order_sort(study->gpu_order, study->gpu_order_count);
    for (size_t i = 0; i < study->gpu_order_count; i++) {
        const struct call *call = work_at(study, i);
        spans_add(&study->gpu_busy, call->gpu_start_ns, gpu_end_ns(call));
        study->gpu_end_ns = most(study->gpu_end_ns, gpu_end_ns(call));
    }
}

/* Until a window's first work starts, only work from before it can make a call wait or that work
 * queue. */
static struct spans inherited_work(const struct spans *recorded, const struct trace *trace,
                                   bool all_is_timed)
{
    struct spans busy = {0}, unexplained = {0};
    int64_t settled_until_ns = 0;
    EACH_CALL(trace, call) {
        int64_t opened_ns = spans_start_at(recorded, call->start_ns);
        /* On another stream, it shows only as a wait that the preload could not explain. */
        if (all_is_timed && (call->marks & GUESSED_WAIT) && call->kind == KIND_SYNC)
            spans_add(&unexplained, call->start_ns, call->start_ns + waited_ns(call));
        if (call->start_ns < settled_until_ns || !opened_ns)
            continue;
        if (waited_ns(call) > UNEXPLAINED_DELAY_NS)
            spans_add(&busy, opened_ns, call->start_ns + waited_ns(call));
        if (is_timed_work(call) && call->gpu_start_ns - return_ns(call) > UNEXPLAINED_DELAY_NS)
            spans_add(&busy, opened_ns, call->gpu_start_ns);
        if (is_work(call))
            settled_until_ns = spans_end_at(recorded, call->start_ns);
    }
    spans_merge(&busy, &unexplained);
    spans_clear(&unexplained);
    return busy;
}

static void find_steps(struct study *study)
{
    const char *per = study->selection->per;
    bool *marking = per ? labels_of_ranges(study->trace, per) : NULL;
    bool is_ragged = has_windows(study->windows) && windows_are_arbitrary(study->windows);
    /* cuDNN runs each winner among its trials, and the steps must keep those. */
    struct spans trials = {0};
    for (size_t i = 0; i < study->tunings.count; i++) {
        const struct tuning *tuning = &study->tunings.list[i];
        if (tuning->tuner != TUNER_CUDNN)
            spans_add(&trials, tuning->first->start_ns, return_ns(tuning->last));
    }
    if (!study->timeless)
        steps_find(&study->steps,
                   &(struct step_source){study->trace, &study->recorded, &trials, is_ragged,
                                         is_ragged || study->is_cut, marking});
    spans_clear(&trials);
    free(marking);
}

/* In each of these rounds, the tasks write to parts of the study that the others do not read. */
enum {
    ESTIMATE_TASK,
    TOOLKIT_TASK,
    FIRST_ROUND_TASKS
};
enum {
    STEPS_TASK,
    GPU_WORK_TASK,
    THREAD_NAMES_TASK,
    SECOND_ROUND_TASKS
};
enum {
    HOST_TIME_TASK,
    GPU_TIME_TASK,
    ROLES_TASK,
    LAST_ROUND_TASKS
};

static void run_first_round(void *context, size_t task)
{
    struct study *study = context;
    if (task == ESTIMATE_TASK)
        estimate_untimed(study);
    else
        study->toolkit = toolkit_of(study->trace);
}

static void follow_gpu_work(struct study *study)
{
    order_gpu_work(study);
    if (has_windows(study->windows))
        study->inherited_work = inherited_work(&study->recorded, study->trace,
                                               study->gpu_timed && !study->gpu_estimated);
    spans_merge(&study->gpu_busy, &study->inherited_work);
    find_activities(study);
    spans_merge(&study->blocked, &study->activities.gpu_waits);
}

static void run_second_round(void *context, size_t task)
{
    struct study *study = context;
    const struct trace *trace = study->trace;
    if (task == STEPS_TASK) {
        find_tunings(study);
        find_steps(study);
    } else if (task == GPU_WORK_TASK) {
        follow_gpu_work(study);
    } else if (trace->stacks.spell_count && trace->first_started < trace->call_count) {
        study->thread_names = thread_names_find(trace, study->pid);
    }
}

static void run_last_round(void *context, size_t task)
{
    struct study *study = context;
    if (task == HOST_TIME_TASK) {
        split_host_time(study);
    } else if (task == GPU_TIME_TASK) {
        find_devices(study);
        split_gpu_time(study);
    } else {
        origins_find_roles(&study->origins, study->trace, &study->steps);
    }
}

void study_begin(struct study *study, int64_t end_ns)
{
    struct trace *trace = study->trace;
    memory_set_subject(input_name(study->path));
    if (study->timeless) {
        trace->first_started = trace->call_count;
        trace->read_count = trace->record_count = 0;
    }
    study->phases.end_ns = study->timeless ? 0 : or_zero(end_ns);
    threads_share_if_long(trace->call_count, FIRST_ROUND_TASKS, run_first_round, study);
    study->recorded = windows_spans(study->windows, trace, study->phases.end_ns, false);
    threads_share_if_long(trace->call_count, SECOND_ROUND_TASKS, run_second_round, study);
    if (study->selection->has_fixed_warmup)
        tunings_release(&study->tunings);
    origins_find(&study->origins, trace);
    find_phases(study);
    select_calls(study);
    find_pace(study);
    if (study->selection->lists_steps && study->pace.count && !study->steps.overlap)
        study->step_splits = allocate_array((size_t)study->pace.count, sizeof(struct split));
    threads_share_if_long(trace->call_count, LAST_ROUND_TASKS, run_last_round, study);
}

void study_release(struct study *study)
{
    steps_release(&study->steps);
    origins_release(&study->origins);
    free(study->step_splits);
    free(study->steady_places);
    free(study->selected_ranges);
    free(study->gpu_order);
    free(study->activities.list);
    spans_clear(&study->activities.gpu_waits);
    thread_names_release(&study->thread_names);
    spans_clear(&study->recorded);
    spans_clear(&study->window);
    spans_clear(&study->inherited_work);
    spans_clear(&study->gpu_busy);
    devices_release(study);
    spans_clear(&study->blocked);
    spans_clear(&study->startup);
    spans_clear(&study->compiling);
    tunings_release(&study->tunings);
    spans_clear(&study->typical);
    spans_clear(&study->typical_calls);
}
