/* Enters the shape of one process's work in a ledger that already has its calls. */
#include "analysis/diff/collect.h"

#include "analysis/diff/structure/thresholds.h"

struct survey {
    const struct collector *collector;
    struct shape *shape;
    double weight;
    struct by_label {
        const struct entry *entry; /* or NULL */
        const struct entry *next;  /* the last to be noted as following it */
        bool has_next, ran;
        double captures;
    } * labels;
};

static void note_succession(struct survey *survey, struct by_label *first,
                            const struct by_label *second)
{
    const struct succession pair = {first ? first->entry : NULL, second ? second->entry : NULL};
    if (pair.first == pair.second || (first && first->has_next && first->next == pair.second))
        return;
    if (first) {
        first->has_next = true;
        first->next = pair.second;
    }
    *(struct succession *)map_obtain(&survey->shape->successions, &pair, sizeof pair, sizeof pair) =
        pair;
}

static void note_order(struct survey *survey)
{
    const struct study *study = survey->collector->study;
    const struct trace *trace = study->trace;
    struct by_label **tails = allocate_array(trace->threads.count, sizeof(struct by_label *));
    size_t seen = 0;
    EACH_CALL(trace, call) {
        struct by_label *label = is_work(call) ? &survey->labels[call->label] : NULL;
        if ((label ? !label->entry : !is_synchronize(call)) || !is_steady_call(study, call))
            continue;
        if (++seen > MOST_ORDERED_CALLS)
            break;
        note_succession(survey, tails[call->thread], label);
        tails[call->thread] = label;
    }
    for (uint32_t i = 0; i < trace->threads.count && seen <= MOST_ORDERED_CALLS; i++)
        note_succession(survey, tails[i], NULL);
    free(tails);
}

/* A trace does not say which graph a capture became, so they are taken to be launched alike. */
static void note_captures(struct survey *survey)
{
    const struct collector *collector = survey->collector;
    const struct trace *trace = collector->study->trace;
    double graphs = 0;
    for (uint32_t i = 0; i < trace->labels.count; i++)
        graphs += survey->labels[i].ran && label_at(trace, i)->kind == KIND_GRAPH;
    /* Those that hold the same have one label, but each had its capture. */
    for (uint32_t i = 0; i < trace->graphs.count; i++)
        graphs += (double)(trace->graphs.list[i].instances - 1);
    double launches = 0;
    EACH_CALL(trace, call)
        launches += call->kind == KIND_GRAPH && did_run(call) && is_counted(collector, call);
    for (uint32_t i = 0; i < trace->labels.count && graphs > 0; i++) {
        if (survey->labels[i].captures == 0)
            continue;
        const char *identity = call_identity(label_at(trace, i));
        size_t length = strlen(identity);
        struct capture *capture =
            map_obtain(&survey->shape->captures, identity, length, sizeof *capture + length + 1);
        memcpy(capture->identity, identity, length + 1);
        capture->count += survey->labels[i].captures / graphs * launches * survey->weight;
    }
}

static void note_calls(struct survey *survey)
{
    const struct collector *collector = survey->collector;
    const struct trace *trace = collector->study->trace;
    bool has_tags = false, has_streams = false;
    uint32_t lane = NONE;
    double guessed_ns = 0;
    EACH_CALL(trace, call) {
        struct by_label *label = &survey->labels[call->label];
        has_tags |= call->tags != 0;
        label->captures += (call->tags & TAG_CAPTURED) && !(call->tags & TAG_FAILED) &&
                           (is_launch(call) || is_copy(call));
        if (!is_work(call))
            continue;
        label->ran = true;
        has_streams |= lane != NONE && lane != call->lane;
        lane = call->lane;
        if ((call->marks & GUESSED_GPU) && is_counted(collector, call))
            guessed_ns += (double)call->exec_ns * survey->weight;
    }
    survey->shape->guessed_ns += guessed_ns;
    survey->shape->guessed_aside_ns += has_streams ? guessed_ns : 0;
    /* Each kernel's first launch has a tag. */
    survey->shape->lacks_tags |=
        !has_tags && lane != NONE && !has_windows(collector->study->windows);
}

static void add_overlap(const struct survey *survey, const struct call *call, int64_t time_ns)
{
    const struct collector *collector = survey->collector;
    entry_values(collector->ledger, survey->labels[call->label].entry,
                 MEASURE_OVERLAP)[collector->run] +=
        (double)time_ns * weight_in_run(collector, false);
}

/* The time by which the work's execution exceeds the GPU's busy time. A guessed time knows nothing
 * of what streams wait for, so it overlaps nothing. */
static void note_overlap(struct survey *survey)
{
    const struct collector *collector = survey->collector;
    const struct study *study = collector->study;
    const struct call *latest = NULL; /* to end */
    int64_t overlap_ns = 0;
    for (size_t i = 0; i < study->gpu_order_count; i++) {
        const struct call *call = &study->trace->calls[study->gpu_order[i].index];
        if ((call->marks & GUESSED_GPU) || !survey->labels[call->label].entry)
            continue;
        int64_t time_ns = latest && latest->lane != call->lane
                              ? least(gpu_end_ns(latest), gpu_end_ns(call)) - call->gpu_start_ns
                              : 0;
        if (time_ns > 0 && is_counted(collector, call)) {
            overlap_ns += time_ns;
            add_overlap(survey, latest, time_ns);
            add_overlap(survey, call, time_ns);
        }
        if (!latest || gpu_end_ns(call) > gpu_end_ns(latest))
            latest = call;
    }
    ledger_total(collector->ledger, TOTAL_GPU_BUSY, MEASURE_OVERLAP)[collector->run] +=
        (double)overlap_ns * weight_in_run(collector, false);
}

void collect_shape(const struct collector *collector)
{
    const struct trace *trace = collector->study->trace;
    struct survey survey = {collector, &collector->ledger->shape, weight_in_mean(collector, false),
                            allocate_array(trace->labels.count, sizeof *survey.labels)};
    for (uint32_t i = 0; i < trace->labels.count; i++) {
        const struct label *label = label_at(trace, i);
        if (is_launch_kind(label->kind) || is_copy_kind(label->kind))
            survey.labels[i].entry = ledger_find(
                collector->ledger, is_launch_kind(label->kind) ? SUBJECT_KERNEL : SUBJECT_COPY,
                false, call_identity(label), NULL);
    }
    note_calls(&survey);
    note_captures(&survey);
    note_order(&survey);
    note_overlap(&survey);
    free(survey.labels);
}

const struct capture *capture_of(const struct shape *shape, const char *identity)
{
    return map_find(&shape->captures, identity, strlen(identity));
}

void shape_release(struct shape *shape)
{
    map_clear(&shape->successions, NULL);
    map_clear(&shape->captures, NULL);
}
