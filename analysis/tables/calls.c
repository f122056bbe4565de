#include "analysis/tables/calls.h"

#include "analysis/study/awaited.h"
#include "analysis/study/tally.h"
#include "analysis/trace/nodes.h"
#include "analysis/trace/samples.h"

static const unsigned grouping_tags[] = {
    [COPIES] = TAG_PAGEABLE | TAG_MIXED,
    [WAITS] = TAG_QUEUE_FULL | TAG_BLOCKING | TAG_POLL,
    [OTHER_CALLS] = 0,
};

static bool belongs_in(enum calls_table which, const struct call *call)
{
    if (which == OTHER_CALLS)
        return !is_launch(call) && !is_copy(call) && call->kind != KIND_SYNC;
    return which == ALL_CALLS || (which == COPIES ? is_copy(call) : is_wait(call));
}

static char *words_for(const struct calls *calls, const char *function)
{
    static const struct {
        enum trace_tag tag;
        const char *words;
    } notes[] = {{TAG_PAGEABLE, "pageable"},
                 {TAG_QUEUE_FULL, "launch queue full"},
                 {TAG_BLOCKING, "CUDA_LAUNCH_BLOCKING=1"},
                 {TAG_POLL, "polling"}};
    char *label = copy_text(function);
    if (*calls->direction)
        append_text(&label, " %s", calls->direction);
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (calls->tags & notes[i].tag)
            append_text(&label, ", %s", notes[i].words);
    return label;
}

static struct calls *group_of(struct map *table, enum calls_table which, const struct label *label,
                              unsigned tags)
{
    const char *direction = which == COPIES && label->kind == KIND_MEMCPY ? label->name : "";
    if (tags & TAG_MIXED)
        direction = "mixed";
    char *key =
        format_text("%d %u %zu %s%s", label->kind, tags, strlen(label->api), label->api, direction);
    struct calls *calls = map_obtain(table, key, strlen(key), sizeof *calls);
    free(key);
    if (!calls->api) {
        *calls =
            (struct calls){label->kind, copy_text(label->api), copy_text(direction), .tags = tags};
        calls->label = words_for(calls, label_function(label));
    }
    return calls;
}

static void add_call(struct calls *calls, enum calls_table which, const struct call *call)
{
    if (!did_run(call))
        ++*(call->tags & TAG_FAILED ? &calls->failed : &calls->captured);
    if (which == COPIES && !did_run(call))
        return;
    calls->count++;
    amount_add(&calls->call_ns, exact_sample(call->api_ns));
    amount_add(&calls->blocked_ns, exact_sample(measured_blocked_ns(call)));
    /* A refused allocation allocated nothing, whatever it asked for. */
    if (did_run(call))
        amount_add(&calls->bytes, bytes_sample(call));
    if (which == COPIES)
        amount_add(&calls->exec_ns, exec_sample(call));

    /* A synchronous copy costs its call, and an asynchronous one its execution. */
    if (which == WAITS)
        calls->sort_ns += or_zero(waiting_sample(call).value);
    else
        calls->sort_ns = most(calls->call_ns.sum, calls->exec_ns.sum);
}

static void add_nodes(struct map *table, const struct trace *trace)
{
    struct calls **groups = allocate_array(trace->labels.count, sizeof(struct calls *));
    struct node_walk walk = node_walk_of_listed(trace);
    EACH_NODE(&walk, node) {
        if (!is_copy(node))
            continue;
        if (!groups[node->label])
            groups[node->label] = group_of(table, COPIES, label_at(trace, node->label), 0);
        struct calls *calls = groups[node->label];
        calls->nodes += node->weight;
        amount_add(&calls->bytes, (struct sample){node->bytes, .weight = node->weight});
        amount_add(&calls->exec_ns, exec_sample(node));
        calls->sort_ns = most(calls->call_ns.sum, calls->exec_ns.sum);
    }
    free(groups);
}

void calls_add(struct map *const tables[CALLS_TABLES], const struct trace *trace)
{
    /* For each label and table, the groups of its calls with none of the grouping tags, and with
     * some. */
    struct calls *(*recent)[CALLS_TABLES][2] = allocate_array(trace->labels.count, sizeof *recent);
    struct awaited awaited;
    awaited_start(&awaited, trace);
    EACH_LISTED_CALL(trace, call) {
        for (enum calls_table which = 0; which < CALLS_TABLES; which++) {
            if (!belongs_in(which, call))
                continue;
            unsigned tags = call->tags & grouping_tags[which];
            struct calls **calls = &recent[call->label][which][tags != 0];
            if (!*calls || (*calls)->tags != tags)
                *calls = group_of(tables[which], which, label_at(trace, call->label), tags);
            add_call(*calls, which, call);
            if (which == WAITS)
                awaited_tally(&awaited, call, &(*calls)->waited_for);
        }
    }
    awaited_release(&awaited);
    free(recent);
    add_nodes(tables[COPIES], trace);
}

void calls_add_framework_waits(struct map *table, const struct study *study)
{
    static char api[] = "(outside CUDA)", none[] = "";
    EACH_ACTIVITY(study, activity, 0, INT64_MAX) {
        int64_t wait_ns = listed_wait_ns(study, activity);
        if (!wait_ns)
            continue;
        struct calls *calls =
            group_of(table, WAITS, &(struct label){KIND_SYNC, api, none, .symbol = none}, 0);
        calls->count++;
        calls->sort_ns += wait_ns;
        amount_add(&calls->call_ns, exact_sample(wait_ns));
        amount_add(&calls->blocked_ns, exact_sample(wait_ns));
    }
}

static int by_time(const void *left, const void *right)
{
    const struct calls *a = left, *b = right;
    if (a->sort_ns != b->sort_ns)
        return a->sort_ns > b->sort_ns ? -1 : 1;
    /* Break every tie, so that the order of a trace's rows cannot show in a report. */
    int order = strcmp(a->api, b->api);
    if (!order)
        order = strcmp(a->direction, b->direction);
    if (!order)
        order = (int)a->kind - (int)b->kind;
    return order ? order : (int)a->tags - (int)b->tags;
}

void calls_finish(struct map *table)
{
    for (struct calls *calls = map_first(table); calls; calls = map_next(calls))
        tally_sort(&calls->waited_for);
    map_sort(table, by_time);
}

static void release_calls(void *record)
{
    struct calls *calls = record;
    free(calls->api);
    free(calls->direction);
    free(calls->label);
    map_clear(&calls->waited_for, NULL);
}

void calls_release(struct map *table)
{
    map_clear(table, release_calls);
}
