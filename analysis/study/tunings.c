#include "analysis/study/study.h"

/* An event record, and the launches before it. */
struct mark {
    const struct call *call, *launch; /* the last; or NULL */
    int64_t launches;
};

/* Trials with nothing between them but their rehearsals. */
struct burst {
    struct tuning tuning;
    struct mark stop;       /* of the last trial */
    int64_t first_launches; /* in the first */
    int64_t repeats;        /* trials of what had just run */
    bool varies, convolves;
    bool is_in_stack; /* so each of its calls can be told */
    bool has_run;     /* since the last trial, the program itself has */
};

static enum tuner tuner_in_stack(const struct trace *trace, const struct call *call)
{
    if (is_called_from(trace, call, "/triton/runtime/autotuner.py", "_bench"))
        return TUNER_TRITON;
    return is_called_from(trace, call, "/torch/_inductor/runtime/triton_heuristics.py", "bench") ||
                   is_called_from(trace, call, "/torch/_inductor/compile_fx.py", "")
               ? TUNER_COMPILER
               : TUNER_NONE;
}

/* A benchmark of the user's makes trials too. Only a tuner's compare different kernels. */
static enum tuner tuner_of(const struct study *study, const struct burst *burst)
{
    const struct trace *trace = study->trace;
    const struct call *call = burst->tuning.last;
    enum tuner tuner = tuner_in_stack(trace, call);
    if (tuner || study->toolkit.framework == FRAMEWORK_JAX)
        return tuner ? tuner : TUNER_COMPILER;
    if (!burst->varies || burst->tuning.trials < FEWEST_TRIALS ||
        !reaches(burst->repeats, BOUND_PERCENT, burst->tuning.trials) ||
        is_called_from(trace, call, "/triton/testing.py", ""))
        return TUNER_NONE;
    if (is_inductors(label_at(trace, burst->stop.launch->label)))
        return TUNER_COMPILER;
    return burst->convolves ? TUNER_CUDNN : TUNER_NONE;
}

/* Takes in the first trial's rehearsal, and whatever made ready for that. Gives when it began. */
static int64_t extend_back(const struct study *study, struct burst *burst)
{
    const struct tunings *tunings = &study->tunings;
    const struct call *floor = tunings->count ? tunings->list[tunings->count - 1].last + 1
                                              : study->trace->calls + study->trace->first_started;
    const struct call *first = burst->tuning.first;
    int64_t rehearsed = burst->tuning.tuner == TUNER_CUDNN ? burst->first_launches : 0;
    for (; first > floor &&
           site_place(study->trace, first - 1) == site_place(study->trace, burst->tuning.last);
         first--)
        if (is_launch(first - 1) &&
            (burst->is_in_stack ? !tuner_in_stack(study->trace, first - 1)
                                : !is_one_time(first - 1) && rehearsed-- <= 0))
            break;
    burst->tuning.first = first > floor ? first : floor;
    return first > floor ? least(return_ns(first - 1), first->start_ns) : floor->start_ns;
}

static void close_burst(struct study *study, struct burst *burst)
{
    struct tunings *tunings = &study->tunings;
    if (burst->tuning.trials && (burst->tuning.tuner = tuner_of(study, burst))) {
        spans_add(&tunings->spans, extend_back(study, burst), return_ns(burst->tuning.last));
        tunings->list = make_room(tunings->list, tunings->count, sizeof *tunings->list);
        tunings->list[tunings->count++] = burst->tuning;
    }
    *burst = (struct burst){0};
}

static void add_trial(struct study *study, struct burst *burst, struct mark start, struct mark stop,
                      const struct call *read)
{
    int64_t launches = stop.launches - start.launches;
    int64_t between = start.launches - burst->stop.launches;
    /* XLA checks each candidate's result, with any number of launches. */
    bool is_far = burst->has_run || (study->toolkit.framework != FRAMEWORK_JAX &&
                                     between > launches + REHEARSAL_LAUNCHES);
    if (burst->tuning.trials && (read->place != burst->tuning.last->place || is_far))
        close_burst(study, burst);
    if (!burst->tuning.trials++) {
        burst->tuning.first = start.call;
        burst->first_launches = launches;
        burst->is_in_stack = tuner_in_stack(study->trace, read);
    }
    burst->tuning.searches += burst->tuning.trials == 1 || between > launches;
    uint32_t label = stop.launch->label;
    bool is_as_last = burst->stop.launch && burst->stop.launch->label == label;
    burst->repeats += is_as_last || (start.launch && start.launch->label == label);
    burst->varies |= burst->stop.launch && !is_as_last;
    burst->convolves |= has_trait(study->trace, stop.launch, CONVOLVES);
    burst->tuning.last = read;
    burst->stop = stop;
    burst->has_run = false;
}

/* A trial is a pair of events that one line both records and reads, so that a library does it. */
void find_tunings(struct study *study)
{
    const struct trace *trace = study->trace;
    if (!trace->record_count || !trace->has_sites || !any_has_traits(trace, READS_EVENTS))
        return;
    struct mark *marks = allocate_array(trace->record_count, sizeof *marks), now = {0};
    struct burst burst = {0};
    EACH_CALL(trace, call) {
        if (is_launch(call) && did_run(call))
            now = (struct mark){NULL, call, now.launches + 1};
        if (burst.tuning.trials && (is_work(call) || call->kind == KIND_OTHER))
            burst.has_run |= call->kind == KIND_OTHER ||
                             site_place(trace, call) != site_place(trace, burst.tuning.last);
        if (burst.is_in_stack && !burst.has_run && is_launch(call))
            burst.has_run = !tuner_in_stack(trace, call);
        if (call->kind != KIND_EVENT || call->record == NONE || !did_run(call))
            continue;
        if (has_trait(trace, call, RECORDS_EVENT))
            marks[call->record] = (struct mark){call, now.launch, now.launches};
        if (!has_trait(trace, call, READS_EVENTS) || call->since >= call->record)
            continue;
        struct mark start = marks[call->since], stop = marks[call->record];
        if (stop.launch && stop.launches > start.launches && start.call->place == call->place &&
            stop.call->place == call->place)
            add_trial(study, &burst, start, stop, call);
    }
    close_burst(study, &burst);
    free(marks);
}

void tunings_release(struct tunings *tunings)
{
    spans_clear(&tunings->spans);
    free(tunings->list);
    *tunings = (struct tunings){0};
}
