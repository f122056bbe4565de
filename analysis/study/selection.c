#include "analysis/study/range_work.h"

#include "analysis/trace/nodes.h"

#include <fnmatch.h>

/* Brackets are common in names, so only * and ? are special. */
static char *pattern_for(const char *text, const char *around)
{
    char *pattern = copy_text(around);
    for (; text && *text; text++)
        append_text(&pattern, "%s%c", strchr("[\\", *text) ? "\\" : "", *text);
    append_text(&pattern, "%s", around);
    return pattern;
}

bool selects_range(const struct selection *selection, const char *name)
{
    char *pattern = pattern_for(selection->range, "");
    bool matches = selection->range && fnmatch(pattern, name, 0) == 0;
    free(pattern);
    return matches;
}

bool selects_name(const struct selection *selection, const char *text)
{
    char *pattern = pattern_for(selection->name, "*");
    bool matches = fnmatch(pattern, text, FNM_CASEFOLD) == 0;
    free(pattern);
    return matches;
}

static bool *labels_matching(const struct trace *trace, const char *pattern, int flags, bool or_api)
{
    bool *matching = allocate_array(trace->labels.count, sizeof *matching);
    for (uint32_t i = 0; i < trace->labels.count; i++) {
        const struct label *label = label_at(trace, i);
        matching[i] = fnmatch(pattern, label->name, flags) == 0 ||
                      (or_api && (fnmatch(pattern, label->api, flags) == 0 ||
                                  fnmatch(pattern, label->symbol, flags) == 0));
    }
    return matching;
}

bool *labels_of_ranges(const struct trace *trace, const char *name)
{
    char *pattern = pattern_for(name, name ? "" : "*");
    bool *named = labels_matching(trace, pattern, 0, false);
    free(pattern);
    return named;
}

static bool is_any(const struct study *study, const struct range *range)
{
    (void)study;
    (void)range;
    return true;
}

/* Work gets its row when it ends, so a cut takes the rows of all that was queued. Until a wait
 * drains it, a stream that was behind when last heard of is whole only up to that launch. */
static int64_t whole_until_ns(const struct study *study)
{
    const struct trace *trace = study->trace;
    int64_t waited_until_ns = 0, until_ns = 0;
    EACH_CALL(trace, call) {
        if (is_synchronize(call) || (call->marks & SYNCHRONOUS))
            waited_until_ns = most(waited_until_ns, return_ns(call));
        if (is_work(call))
            until_ns = return_ns(call);
    }
    until_ns = study->gpu_timed ? most(until_ns, waited_until_ns) : INT64_MAX;
    EACH_CALL(trace, call)
        if (is_timed_work(call) && call->next_in_lane == NONE && call->start_ns > waited_until_ns &&
            study->phases.end_ns - gpu_end_ns(call) <= gpu_end_ns(call) - call->start_ns)
            until_ns = least(until_ns, return_ns(call));
    for (uint32_t i = 0; i < trace->pending_count; i++)
        if (trace->pending[i].awaits_gpu && trace->pending[i].call.start_ns != UNMEASURED)
            until_ns = least(until_ns, trace->pending[i].call.start_ns);
    return until_ns;
}

/* One that a trace was cut short in lasts to the end, and one that outlasts its window lacks
 * calls. */
static bool is_whole(const struct study *study, const struct range *range)
{
    int64_t end_ns = range->start_ns + range->host_ns;
    return is_in_steady_state(study, range->start_ns) && end_ns < study->phases.end_ns &&
           end_ns <= study->whole_until_ns &&
           end_ns <= spans_end_at(&study->windows->open, range->start_ns);
}

static bool reaches_steady_state(const struct study *study, const struct range *range)
{
    return range->start_ns < study->phases.steady_to_ns &&
           range->start_ns + range->host_ns > study->phases.steady_from_ns;
}

static void select_those(struct study *study, const bool *named,
                         bool (*qualifies)(const struct study *study, const struct range *range))
{
    const struct trace *trace = study->trace;
    bool *selected = study->selected_ranges;
    for (uint32_t i = 0; i < trace->range_count; i++) {
        const struct range *range = &trace->ranges[i];
        bool inside = range->parent != NONE && selected[range->parent];
        selected[i] = inside || (named[range->label] && qualifies(study, range));
        study->occurrences += selected[i] && !inside;
    }
}

static void select_ranges(struct study *study)
{
    const struct selection *selection = study->selection;
    bool *named = labels_of_ranges(study->trace, selection->range);
    study->selected_ranges = allocate_array(study->trace->range_count, sizeof(bool));
    study->whole_until_ns = study->is_cut ? whole_until_ns(study) : INT64_MAX;
    select_those(study, named, selection->whole_occurrences ? is_whole : is_any);
    /* Such as one that is open once, around the whole loop. */
    study->in_part = !study->occurrences;
    if (study->in_part)
        select_those(study, named, reaches_steady_state);
    free(named);
}

/* With no GPU times, work is known to have ended only once it has been waited for. */
static void extend_to_next_waits(const struct trace *trace, struct range_work *works)
{
    int64_t waited_to_ns = 0;
    for (uint32_t i = trace->call_count; i-- > trace->first_started;) {
        const struct call *call = &trace->calls[i];
        if (is_synchronize(call) || is_named_synchronous(trace, call))
            waited_to_ns = return_ns(call);
        if (is_work(call))
            range_work_add(works, trace, call, waited_to_ns, waited_to_ns);
    }
}

/* A range lasts until its work has ended, or the time that it causes would be left out. */
static struct spans time_of_selected_ranges(const struct study *study)
{
    const struct trace *trace = study->trace;
    struct range_work *works = allocate_array(trace->range_count, sizeof *works);
    EACH_CALL(trace, call)
        if (is_on_gpu(call)) /* which takes in host functions */
            range_work_add(works, trace, call, call->gpu_start_ns, gpu_end_ns(call));
    if (!study->gpu_timed && study->selection->whole_occurrences)
        extend_to_next_waits(trace, works);
    struct spans spans = {0};
    for (uint32_t i = 0; i < trace->range_count; i++) {
        const struct range *range = &trace->ranges[i];
        if (study->selected_ranges[i])
            spans_add(&spans, range->start_ns,
                      most(range->start_ns + range->host_ns, works[i].end_ns));
    }
    free(works);
    return spans;
}

/* Between the times of the steps that --step names, other threads may be taking their own. */
static bool is_of_other_step(const struct study *study, const struct call *call,
                             const bool *threads)
{
    return study->steps.overlap && study->selection->first_step && !threads[call->thread];
}

static bool names_origin(const struct origins *origins, const struct origin *origin,
                         const char *pattern)
{
    const char *const names[] = {origin->operator_name, origin->library_line};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && fnmatch(pattern, names[i], FNM_CASEFOLD) == 0)
            return true;
    for (uint32_t at = origin->module; at != NONE; at = module_at(&origins->tree, at)->parent)
        if (fnmatch(pattern, module_at(&origins->tree, at)->path, FNM_CASEFOLD) == 0 ||
            fnmatch(pattern, module_at(&origins->tree, at)->class_name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* Each list tells which of its kind the filter of names asks for. */
static void mark_operations(const struct trace *trace, const bool *labels, const bool *places,
                            const bool *origins)
{
    const struct graphs *graphs = &trace->graphs;
    for (uint32_t i = 0; i < graphs->operations.count; i++) {
        struct call *operation = operation_at(trace, i);
        if (labels[operation->label] || places[operation->place] ||
            (operation->context != NONE && origins[operation->context]))
            operation->marks |= LISTED;
    }
    for (uint32_t i = 0; i < graphs->replay_count; i++)
        EACH_NODE_OF(trace, &graphs->replays[i], node)
    if (operation_at(trace, node->operation)->marks & LISTED)
        graphs->replays[i].named_ns += node->exec_ns;
}

static void mark_calls(struct study *study)
{
    const struct selection *selection = study->selection;
    const struct trace *trace = study->trace;
    char *pattern = pattern_for(selection->name, "*");
    bool *labels = labels_matching(trace, pattern, FNM_CASEFOLD, true);
    bool *places = allocate_array(trace->places.count, sizeof *places);
    for (uint32_t i = 0; i < trace->places.count; i++)
        places[i] = place_at(trace, i)->cell &&
                    fnmatch(pattern, place_at(trace, i)->source.label, FNM_CASEFOLD) == 0;

    const struct origins *origins = &study->origins;
    bool *named = allocate_array(origins->count, sizeof *named);
    for (uint32_t i = 0; selection->name && i < origins->count; i++)
        named[i] = names_origin(origins, &origins->list[i], pattern);

    bool *threads = allocate_array(trace->threads.count, sizeof *threads);
    for (uint32_t i = study->first_step; i < study->end_step; i++)
        threads[study->steps.list[i].thread] = true;

    bool takes_all = selects_all(selection);
    for (uint32_t i = 0; i < trace->call_count + trace->pending_count; i++) {
        if (takes_all && i >= trace->first_started && i < trace->call_count)
            continue; /* the link has marked those */
        struct call *call =
            i < trace->call_count ? &trace->calls[i] : &trace->pending[i - trace->call_count].call;
        /* A pending one lasts into any later time. */
        bool in_time = !selects_by_time(selection) ||
                       ((call->marks & PENDING) && !selection->first_step) ||
                       (call->start_ns >= study->from_ns && call->start_ns < study->to_ns &&
                        !is_of_other_step(study, call, threads));
        bool in_range =
            !selection->range || (call->range != NONE && study->selected_ranges[call->range]);
        bool is_named = labels[call->label] || places[call->place] ||
                        (origins->count && !(call->marks & PENDING) &&
                         named[origin_index(origins, trace, call)]);
        unsigned marks = call->marks & ~(unsigned)(SELECTED | LISTED);
        if (in_time && in_range)
            marks |= is_named ? SELECTED | LISTED : SELECTED;
        if (marks != call->marks) /* a page that is not written need not go to the disk again */
            call->marks = marks & 0xFFFU;
    }
    if (selection->name)
        mark_operations(trace, labels, places, named);
    free(named);
    free(threads);
    free(places);
    free(labels);
    free(pattern);
}

static void select_steps(struct study *study, int64_t from_ns, int64_t to_ns)
{
    const struct selection *selection = study->selection;
    const struct steps *steps = &study->steps;
    uint32_t end =
        (uint32_t)least(selection->last_step ? selection->last_step : INT64_MAX, steps->count);
    uint32_t first = (uint32_t)up_to(selection->first_step - 1, end);
    while (first < end && step_from_ns(&steps->list[first]) < from_ns)
        first++;
    while (end > first && step_from_ns(&steps->list[end - 1]) >= to_ns)
        end--;
    study->first_step = first;
    study->end_step = end;
}

/* A host that runs ahead makes a step's calls before that step's time. Moves the two bounds to the
 * time, and the study's to the calls. */
static void narrow_to_steps(struct study *study, int64_t *from_ns, int64_t *to_ns)
{
    int64_t end_ns = 0, host_end_ns = 0;
    for (uint32_t i = study->first_step; i < study->end_step; i++) {
        end_ns = most(end_ns, study->steps.list[i].end_ns);
        host_end_ns = most(host_end_ns, study->steps.list[i].host_end_ns);
    }
    *to_ns = least(*to_ns, end_ns);
    study->to_ns = least(study->to_ns, host_end_ns);
    if (study->first_step < study->end_step) {
        *from_ns = step_from_ns(&study->steps.list[study->first_step]);
        study->from_ns = study->steps.list[study->first_step].start_ns;
    }
}

void select_calls(struct study *study)
{
    const struct selection *selection = study->selection;
    int64_t from_ns = selection->from_ns, to_ns = selection->to_ns ? selection->to_ns : INT64_MAX;
    if (selection->skip_warmup) {
        from_ns = most(from_ns, study->phases.steady_from_ns);
        to_ns = least(to_ns, study->phases.steady_to_ns);
    }
    study->from_ns = from_ns;
    study->to_ns = to_ns;
    select_steps(study, from_ns, to_ns);
    if (selection->first_step)
        narrow_to_steps(study, &from_ns, &to_ns);
    select_ranges(study);
    mark_calls(study);

    struct spans whole = {0};
    if (selection->range)
        whole = time_of_selected_ranges(study);
    else
        spans_add(&whole, 0, study->phases.end_ns);
    study->window = spans_clipped(&whole, from_ns, least(to_ns, study->phases.end_ns));
    struct spans covered = windows_spans(study->windows, study->trace, study->phases.end_ns, true);
    spans_keep(&study->window, &covered);
    spans_clear(&covered);
    spans_clear(&whole);
}
