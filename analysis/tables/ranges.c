#include "analysis/tables/ranges.h"

#include "analysis/study/range_work.h"
#include "analysis/trace/nodes.h"

#define MOST_INDENT_COLUMNS 24

/* One time that a range was open. */
struct visit {
    struct range_total *total;
    int64_t earlier_end_ns;
    bool has_calls, has_work;
};

static struct range_total *total_for(struct map *ranges, const struct trace *trace,
                                     const struct range *range, struct range_total *parent,
                                     UT_string *key)
{
    const struct label *label = label_at(trace, range->label);
    const char *name = label->name;
    size_t length = strlen(name), domain_bytes = strlen(label->api) + 1;
    utstring_clear(key);
    utstring_bincpy(key, &parent, sizeof(struct range_total *));
    utstring_bincpy(key, label->api, domain_bytes);
    utstring_bincpy(key, name, length);
    struct range_total *total =
        map_obtain(ranges, utstring_body(key), utstring_len(key), sizeof *total);
    if (total->name)
        return total;
    *total = (struct range_total){
        .name = copy_text(name),
        .path = parent ? format_text("%s / %s", parent->path, name) : copy_text(name),
        .site = copy_text(site_of(trace, range->place)),
        .function = copy_text(function_of(trace, range->place)),
        .domain = copy_text(label->api),
        .parent = parent,
        .depth = range->depth,
        .outline = format_text("%*s%s", (int)least(2 * (int64_t)range->depth, MOST_INDENT_COLUMNS),
                               "", *name ? name : "(no name)"),
        .in_library = range_node_at(trace, range->node)->in_library,
        .first_ns = range->start_ns,
    };
    return total;
}

static void begin_visits(struct map *ranges, const struct trace *trace, struct visit *visits)
{
    UT_string key;
    utstring_init(&key);
    int64_t issued_end_ns = 0;
    uint32_t next = trace->first_started;
    for (uint32_t i = 0; i < trace->range_count; i++) {
        const struct range *range = &trace->ranges[i];
        for (; next < trace->call_count && trace->calls[next].start_ns < range->start_ns; next++)
            if (is_timed_work(&trace->calls[next]))
                issued_end_ns = most(issued_end_ns, gpu_end_ns(&trace->calls[next]));
        const struct range_node *node = range_node_at(trace, range->node);
        struct range_total *parent = range->parent == NONE ? NULL : visits[range->parent].total;
        visits[i].total = node->first_range < i ? visits[node->first_range].total
                                                : total_for(ranges, trace, range, parent, &key);
        visits[i].earlier_end_ns = issued_end_ns;
    }
    utstring_done(&key);
}

/* Nodes are in the ranges of their launch. */
static struct sample listed_nodes_sample(const struct trace *trace, const struct call *call)
{
    if (!is_opened(call) || !(call->marks & SELECTED))
        return exact_sample(0);
    const struct replay *replay = replay_of(trace, call);
    return (struct sample){
        in_launch_ns(trace, call, call->marks & LISTED ? replay->exec_ns : replay->named_ns), 1,
        .is_estimate = !has_own_nodes(trace, call)};
}

static void add_calls(const struct study *study, struct visit *visits)
{
    const struct trace *trace = study->trace;
    for (const struct call *call = trace->calls; call < trace->calls + trace->call_count;
         call = next_call(call)) {
        bool is_listed = call->marks & LISTED;
        struct sample nodes = listed_nodes_sample(trace, call);
        if (!is_listed && !nodes.value)
            continue;
        for (uint32_t i = call->range; i != NONE; i = trace->ranges[i].parent) {
            if (!study->selected_ranges[i])
                break;
            if (is_listed)
                usage_add(&visits[i].total->usage, trace, call);
            if (is_listed && has_trait(trace, call, COLLECTIVE))
                add_capped(&visits[i].total->collectives_ns, or_zero(call->exec_ns));
            if (is_opened(call))
                amount_add(&visits[i].total->usage.exec_ns, nodes);
            visits[i].has_calls = true;
            visits[i].has_work |= is_work(call);
        }
    }
}

static void add_gpu_time(struct amount *amount, const struct visit *visit,
                         const struct range_work *work, int64_t time_ns)
{
    amount_add(amount, exact_sample(work->is_timed || !visit->has_work ? time_ns : UNMEASURED));
    amount->estimated |= work->is_guess;
}

static void end_visit(const struct study *study, const struct range *range,
                      const struct visit *visit, const struct range_work *work)
{
    const struct selection *selection = study->selection;
    const struct interval interval = {range->start_ns, range->start_ns + range->host_ns,
                                      visit->earlier_end_ns, work->start_ns, work->end_ns};
    int64_t length_ns = range->host_ns, host_ns = selected_host_ns(study, range);
    if (!visit->has_calls && (selection->name || host_ns < length_ns))
        return;
    struct range_total *total = visit->total;
    total->count++;
    add_capped(&total->host_ns, host_ns);
    if (!selection->skip_warmup || host_ns == length_ns)
        add_capped(
            &total->startup_ns,
            least(spans_within(&study->startup, interval.start_ns, interval.stop_ns), host_ns));
    add_gpu_time(&total->gpu_busy_ns, visit, work, work->busy_ns);
    add_gpu_time(&total->gpu_span_ns, visit, work, work->end_ns - work->start_ns);
    if (!visit->has_calls || host_ns < length_ns || selection->name || !study->gpu_timed)
        return;
    struct readings reading = reading_of(study, &interval);
    if (!is_spoiled(&reading))
        readings_add(&total->readings, &reading);
}

void ranges_add(struct map *ranges, const struct study *study)
{
    const struct trace *trace = study->trace;
    if (!trace->range_count)
        return;
    struct visit *visits = allocate_array(trace->range_count, sizeof *visits);
    begin_visits(ranges, trace, visits);
    add_calls(study, visits);
    struct range_work *works = range_work_of(study, LISTED);
    for (uint32_t i = 0; i < trace->range_count; i++)
        if (study->selected_ranges[i])
            end_visit(study, &trace->ranges[i], &visits[i], &works[i]);
    free(works);
    free(visits);
}

static int by_rank(const void *left, const void *right)
{
    const struct range_total *a = left, *b = right;
    int order = a->in_library - b->in_library;
    return order ? order : descending(a->rank_ns, b->rank_ns);
}

static int in_tree_order(const void *left, const void *right)
{
    const struct range_total *a = left, *b = right;
    int parent_first = descending(b->depth, a->depth);
    while (a->depth > b->depth)
        a = a->parent;
    while (b->depth > a->depth)
        b = b->parent;
    if (a == b)
        return parent_first;
    for (; a->parent != b->parent; b = b->parent)
        a = a->parent;
    int order = by_rank(a, b);
    if (!order)
        order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->domain, b->domain);
}

static void release_total(void *record)
{
    struct range_total *total = record;
    free(total->name);
    free(total->domain);
    free(total->outline);
    free(total->path);
    free(total->site);
    free(total->function);
}

static void rank_ranges(struct map *ranges)
{
    for (struct range_total *total = map_first(ranges); total; total = map_next(total)) {
        total->rank_ns = most(total->host_ns - total->startup_ns, total->gpu_busy_ns.sum);
        for (struct range_total *outer = total->parent; outer; outer = outer->parent)
            outer->rank_ns = most(outer->rank_ns, total->rank_ns);
    }
    map_sort(ranges, in_tree_order);
    map_sort(ranges, by_rank);
    size_t rank = 0;
    for (struct range_total *total = map_first(ranges); total; total = map_next(total))
        total->rank = total->count ? rank++ : SIZE_MAX;
    map_sort(ranges, in_tree_order);
}

void ranges_finish(struct map *ranges)
{
    rank_ranges(ranges);
    for (struct range_total *total = map_first(ranges), *next; total; total = next) {
        next = map_next(total);
        total->parent = NULL;
        /* Queued operations wait side by side, so the sum of their waits is no time at all. */
        const struct amount *queue_ns = &total->usage.queue_ns;
        total->mean_queue_ns = *queue_ns;
        total->mean_queue_ns.sum /=
            most(queue_ns->estimated ? total->usage.operations : queue_ns->measured, 1);
        if (!total->count) {
            release_total(total);
            map_remove(ranges, total);
        }
    }
}

void ranges_release(struct map *ranges)
{
    map_clear(ranges, release_total);
}
