#include "analysis/trace/load.h"

#include "analysis/trace/link.h"
#include "analysis/trace/nodes.h"

void loader_start(struct loader *loader, struct trace *trace, struct load_sums *sums)
{
    *trace =
        (struct trace){.calls = make_room(NULL, 0, sizeof(struct call)), .sources = sources_new()};
    *loader = (struct loader){.trace = trace, .sums = sums};
    utstring_init(&loader->key);
}

static uint32_t place_of(struct trace *trace, const struct row *row, uint32_t label)
{
    const uint32_t no_site[] = {0, label}; /* no text starts with a NUL */
    bool has_site = *row->site;
    uint32_t number =
        catalog_number(&trace->places, has_site ? (const void *)row->site : no_site,
                       has_site ? strlen(row->site) : sizeof no_site, sizeof(struct place));
    struct place *place = catalog_at(&trace->places, number);
    if (has_site && !place->cell)
        place->cell = copy_text(row->site);
    return number;
}

/* Numbers a tid or a device, and keeps it as the record. */
static uint32_t number_of(struct catalog *catalog, int64_t value)
{
    uint32_t number = catalog_number(catalog, &value, sizeof value, sizeof value);
    *(int64_t *)catalog_at(catalog, number) = value;
    return number;
}

static uint32_t lane_of(struct trace *trace, const struct row *row)
{
    const int64_t key[] = {or_zero(row->device), row->stream};
    uint32_t known = trace->lanes.count;
    uint32_t number = catalog_number(&trace->lanes, key, sizeof key, sizeof(struct lane));
    if (number == known)
        *(struct lane *)catalog_at(&trace->lanes, number) =
            (struct lane){row->stream, number_of(&trace->devices, *key)};
    return number;
}

/* Until the trace is linked, a call holds the events themselves, not their records. */
static uint32_t event_of(struct loader *loader, const struct row *row, const char *key)
{
    int64_t event = row_detail_number(row, key);
    return event == UNMEASURED ? NONE : catalog_number(&loader->events, &event, sizeof event, 0);
}

static bool add_to(int64_t *sum, int64_t value, int64_t weight)
{
    int64_t share = 0;
    return !__builtin_mul_overflow(or_zero(value), weight, &share) &&
           !__builtin_add_overflow(*sum, share, sum);
}

static struct launch_numbers numbers_of(struct loader *loader, const struct row *row)
{
    struct trace *trace = loader->trace;
    uint32_t label = label_number(&trace->labels, row, &loader->key);
    return (struct launch_numbers){.is_known = true,
                                   .label = label,
                                   .place = place_of(trace, row, label),
                                   .thread = number_of(&trace->threads, row->tid),
                                   .lane = lane_of(trace, row),
                                   .context = stacks_context_of(&trace->stacks, row)};
}

static struct launch_numbers numbers_of_kernel(struct loader *loader, const struct row *row)
{
    struct launch_numbers *kept = launch_cache_find(&loader->cache, row);
    if (kept && kept->is_known)
        return *kept;
    struct launch_numbers numbers = numbers_of(loader, row);
    numbers.shape = shape_number(&loader->trace->resources, row, numbers.label);
    if (kept)
        *kept = numbers;
    return numbers;
}

static void set_call(struct call *call, const struct row *row, struct launch_numbers numbers)
{
    *call = (struct call){
        .id = row->id,
        .start_ns = row->start_ns,
        .api_ns = row->api_ns,
        .self_ns = row->self_ns,
        .blocked_ns = row->blocked_ns,
        .exec_ns = row->exec_ns,
        .gpu_start_ns = row->gpu_start_ns,
        .queue_ns = row->queue_ns,
        .bytes = row->bytes,
        .range_id = row->range,
        .weight = (uint32_t)row->weight,
        .shape = numbers.shape,
        .label = numbers.label,
        .place = numbers.place,
        .thread = numbers.thread,
        .lane = numbers.lane,
        .context = numbers.context,
        .tags = (uint16_t)row->tags,
        .kind = row->kind & 0xFU,
    };
}

static void add_collective(struct loader *loader, const struct row *row, bool is_pending,
                           uint32_t label)
{
    if (is_launch_kind(row->kind) || is_copy_kind(row->kind))
        collectives_add(&loader->trace->collectives, row, is_pending, &loader->trace->labels,
                        label);
}

static bool add_pending(struct loader *loader, const struct row *row, struct problem *problem)
{
    char *of = row_detail(row, DETAIL_OF), *kind = row_detail(row, DETAIL_KIND);
    char *state = row_detail(row, DETAIL_STATE);
    bool awaits_gpu = strcmp(state, STATE_GPU) == 0, is_whole = strcmp(state, STATE_RETURNED) == 0;
    /* The final row that it stands for, as far as that is known. */
    struct row final = *row;
    final.kind = (enum trace_kind)find_word(kind, strlen(kind), kind_names, KIND_OTHER);
    final.api_ns = awaits_gpu || is_whole ? or_zero(row->api_ns) : UNMEASURED;
    final.blocked_ns = final.queue_ns = final.exec_ns = final.gpu_start_ns = UNMEASURED;
    bool read = row_read_number(row, of, DETAIL_OF, &final.id, problem);
    free(of);
    free(kind);
    free(state);
    if (!read)
        return false;

    /* One call can be pending twice: until it returns, and then until its work ends. */
    int64_t key = final.id == UNMEASURED ? -1 - row->line : final.id;
    struct pending_call *pending = map_obtain(&loader->pending, &key, sizeof key, sizeof *pending);
    if (!pending->awaits_gpu && !pending->is_whole)
        set_call(&pending->call, &final, numbers_of(loader, &final));
    pending->call.marks = PENDING;
    add_collective(loader, &final, true, pending->call.label);
    pending->awaits_gpu |= awaits_gpu;
    pending->is_whole |= is_whole;
    return true;
}

static void supersede(struct loader *loader, int64_t id)
{
    struct pending_call *pending = map_find(&loader->pending, &id, sizeof id);
    if (pending)
        map_remove(&loader->pending, pending);
}

static bool is_to_host(const struct row *row)
{
    char *to = row_detail(row, DETAIL_TO);
    bool is_host = strcmp(to, TO_HOST) == 0;
    free(to);
    return is_host;
}

static bool add_call(struct loader *loader, const struct row *row)
{
    struct trace *trace = loader->trace;
    trace->calls = make_room(trace->calls, trace->call_count, sizeof *trace->calls);
    struct call *call = &trace->calls[trace->call_count++];
    fetch_ahead(call);
    set_call(call, row, (row->kind == KIND_KERNEL ? numbers_of_kernel : numbers_of)(loader, row));
    supersede(loader, row->id);
    if (is_lengthy(call)) {
        loader->lengthy = make_room(loader->lengthy, loader->lengthy_count, sizeof(uint32_t));
        loader->lengthy[loader->lengthy_count++] = trace->call_count - 1;
    }
    add_collective(loader, row, false, call->label);
    if (row->kind == KIND_MEMCPY)
        call->buffer = buffer_number(&trace->resources, row);
    else if (row->kind == KIND_GRAPH) /* until link_graphs */
        call->replay = (uint32_t)up_to(row_detail_number(row, DETAIL_NODES), UINT32_MAX);
    else if (has_trait(trace, call, PREFETCHES))
        call->to_host = is_to_host(row);
    else if (has_trait(trace, call, ALLOCATES_MANAGED) && did_run(call))
        trace->resources.has_managed_memory = true;
    if (names_events(call)) {
        call->record = event_of(loader, row, DETAIL_EVENT);
        call->since = event_of(loader, row, DETAIL_SINCE);
        call->read_ns = row_detail_number(row, DETAIL_READ_NS);
    }
    struct load_sums *sums = loader->sums;
    return row->weight <= UINT32_MAX &&
           add_to(&sums->api_ns, most(row->api_ns, row->blocked_ns), 1) &&
           add_to(&sums->queue_ns, row->queue_ns, row->weight) &&
           add_to(&sums->exec_ns, row->exec_ns, row->weight) &&
           (!did_run(call) || add_to(&sums->bytes, row->bytes, 1));
}

static uint32_t operation_of(struct loader *loader, const struct row *row)
{
    struct trace *trace = loader->trace;
    uint32_t label = label_number(&trace->labels, row, &loader->key);
    add_collective(loader, row, false, label);
    uint32_t place = place_of(trace, row, label), context = stacks_context_of(&trace->stacks, row);
    uint32_t shape = row->kind == KIND_KERNEL ? shape_number(&trace->resources, row, label) : NONE;
    const int64_t key[] = {label, place, context, shape, row->bytes};
    uint32_t known = trace->graphs.operations.count;
    uint32_t number =
        catalog_number(&trace->graphs.operations, key, sizeof key, sizeof(struct call));
    if (number == known)
        *operation_at(trace, number) =
            (struct call){.bytes = row->bytes,
                          .shape = shape,
                          .label = label,
                          .place = place,
                          .context = context,
                          .tags = context == NONE && !*row->site ? TAG_BORROWED : 0,
                          .kind = row->kind & 0xFU};
    return number;
}

/* Its weight is not needed, since the launches that it stands for have rows of their own. */
static bool add_node(struct loader *loader, const struct row *row)
{
    struct graphs *graphs = &loader->trace->graphs;
    int64_t of = row_detail_number(row, DETAIL_OF);
    struct row own = *row;
    own.kind = row_detail_kind(row);
    if ((own.kind != KIND_KERNEL && !is_copy_kind(own.kind)) || !row_is_placed_node(row)) {
        graphs->unplaced++;
        return true;
    }
    graphs->nodes = make_room(graphs->nodes, graphs->node_count, sizeof *graphs->nodes);
    graphs->nodes[graphs->node_count++] =
        (struct graph_node){row->gpu_start_ns, row->exec_ns, operation_of(loader, &own),
                            .launch = catalog_number(&loader->launches, &of, sizeof of, 0)};
    return add_to(&loader->sums->exec_ns, row->exec_ns, 1);
}

/* Nodes count again for each launch that has none of its own. */
static bool add_nodes_of_all(struct loader *loader)
{
    const struct trace *trace = loader->trace;
    struct node_walk walk = {.trace = trace};
    bool fits = true;
    EACH_SPECIAL_CALL(trace, call)
        node_walk_add(&walk, call);
    EACH_NODE(&walk, node)
        fits = fits && add_to(&loader->sums->exec_ns, node->exec_ns, node->weight) &&
               add_to(&loader->sums->bytes, node->bytes, node->weight);
    return fits;
}

/* A range that has only a pending row was still open when the trace was cut short. */
static bool add_range(struct loader *loader, const struct row *row)
{
    struct trace *trace = loader->trace;
    bool pending = row->kind == KIND_PENDING;
    uint32_t label = label_number(&trace->labels, row, &loader->key);
    trace->ranges = make_room(trace->ranges, trace->range_count, sizeof *trace->ranges);
    trace->ranges[trace->range_count++] =
        (struct range){.id = pending ? row_detail_number(row, DETAIL_OF) : row->id,
                       .line = row->line,
                       .parent_id = row->range,
                       .start_ns = row->start_ns,
                       .host_ns = pending ? UNMEASURED : row->api_ns,
                       .tid = row->tid,
                       .label = label,
                       .place = place_of(trace, row, label),
                       .tags = (uint16_t)row->tags,
                       .is_pending = pending};
    return add_to(&loader->sums->range_ns, row->api_ns, 1);
}

static void add_clock_read(struct loader *loader, const struct row *row)
{
    struct trace *trace = loader->trace;
    uint32_t label = label_number(&trace->labels, row, &loader->key);
    trace->reads = make_room(trace->reads, trace->read_count, sizeof *trace->reads);
    char *edge = row_detail(row, DETAIL_EDGE);
    trace->reads[trace->read_count++] = (struct clock_read){
        .id = row->id,
        .start_ns = row->start_ns,
        .range_id = row->range,
        .label = label,
        .place = place_of(trace, row, label),
        .thread = number_of(&trace->threads, row->tid),
        .never_starts = strcmp(edge, EDGE_STOP) == 0,
        .never_stops = strcmp(edge, EDGE_START) == 0 || row_detail_number(row, DETAIL_FOLDED) > 0};
    free(edge);
}

static bool runs_python(const char *command)
{
    const char *python = strstr(command, "python");
    return python && python < command + strcspn(command, " ");
}

bool loader_add(struct loader *loader, const struct row *row, struct problem *problem)
{
    bool fits = true;
    if (row->kind == KIND_META) {
        sources_add_meta(loader->trace->sources, row);
        collectives_add_meta(&loader->trace->collectives, row);
        resources_add_meta(&loader->trace->resources, row);
        stacks_add_meta(&loader->trace->stacks, row);
        loader->trace->python |= row_is_meta(row, META_COMMAND) && runs_python(row->detail);
        loader->trace->python |=
            row_is_meta(row, META_LANGUAGE) && strcmp(row->detail, LANGUAGE_PYTHON) == 0;
        loader->trace->by_torch |=
            row_is_meta(row, META_PROFILER) && strcmp(row->detail, PROFILER_TORCH) == 0;
    } else if (row_is_about_range(row)) {
        fits = row->start_ns == UNMEASURED || add_range(loader, row);
    } else if (row->kind == KIND_CLOCK) {
        if (row->start_ns != UNMEASURED)
            add_clock_read(loader, row);
    } else if (row->kind == KIND_PENDING) {
        return add_pending(loader, row, problem);
    } else if (row->kind == KIND_NODE) {
        fits = add_node(loader, row);
    } else if (row->kind == KIND_HOST) {
        stacks_add_spell(&loader->trace->stacks, row,
                         *row->site ? place_of(loader->trace, row, NONE) : NONE);
    } else {
        fits = add_call(loader, row);
    }
    return fits || FAIL(problem, row->line, "the times or sizes are too large to add up");
}

static int by_start(const void *left, const void *right)
{
    return descending(((const struct pending_call *)right)->call.start_ns,
                      ((const struct pending_call *)left)->call.start_ns);
}

static void keep_pending(struct loader *loader, bool is_complete)
{
    struct trace *trace = loader->trace;
    /* In a sorted file, the final row can come first. */
    for (uint32_t i = 0; i < trace->call_count && map_count(&loader->pending); i++)
        supersede(loader, trace->calls[i].id);
    map_sort(&loader->pending, by_start);
    trace->pending = allocate_array(map_count(&loader->pending), sizeof *trace->pending);
    /* With no id to match, go by the rule that a complete trace has every final row. */
    for (const struct pending_call *each = map_first(&loader->pending); each; each = map_next(each))
        if (!is_complete || each->call.id != UNMEASURED)
            trace->pending[trace->pending_count++] = *each;
}

/* CUPTI holds back every record behind one of work that is still running. So work that ended before
 * a hang is pending too, and only a synchronize that returned tells it from the rest. */
static void find_ended_work(struct trace *trace)
{
    /* When the last synchronize that returned began: of each stream, and then of each device. */
    uint32_t lanes = trace->lanes.count;
    int64_t *synced_ns = allocate_array((size_t)lanes + trace->devices.count, sizeof *synced_ns);
    for (uint32_t i = 0; i < trace->call_count + trace->pending_count; i++) {
        const struct call *call =
            i < trace->call_count ? &trace->calls[i] : &trace->pending[i - trace->call_count].call;
        if (call->kind != KIND_SYNC || call->api_ns == UNMEASURED ||
            (call->tags & (TAG_FAILED | TAG_POLL | TAG_UNFINISHED)) ||
            !has_in_api(trace, call, "Synchronize") || has_in_api(trace, call, "Event"))
            continue;
        const struct lane *lane = lane_at(trace, call->lane);
        int64_t *at = &synced_ns[lane->stream == UNMEASURED ? lanes + lane->device : call->lane];
        *at = most(*at, call->start_ns);
    }
    for (uint32_t i = 0; i < trace->pending_count; i++) {
        const struct call *call = &trace->pending[i].call;
        int64_t device_ns = synced_ns[lanes + lane_at(trace, call->lane)->device];
        trace->pending[i].has_ended = trace->pending[i].awaits_gpu &&
                                      call->start_ns != UNMEASURED &&
                                      return_ns(call) <= most(synced_ns[call->lane], device_ns);
    }
    free(synced_ns);
}

/* By the trace format, a row is pending only once it is of a certain age. */
static int64_t open_until_ns(const struct trace *trace, const struct process *process)
{
    int64_t latest_ns = UNMEASURED;
    for (uint32_t i = 0; i < trace->pending_count; i++)
        latest_ns = most(latest_ns, trace->pending[i].call.start_ns);
    for (uint32_t i = 0; i < trace->range_count; i++)
        if (trace->ranges[i].is_pending)
            latest_ns = most(latest_ns, trace->ranges[i].start_ns);
    if (process->complete || latest_ns == UNMEASURED)
        return or_zero(process->wall_ns);
    add_capped(&latest_ns, TRACE_PENDING_AFTER_MS * MS);
    return most(latest_ns, process->wall_ns);
}

bool loader_finish(struct loader *loader, const struct process *process, struct problem *problem)
{
    keep_pending(loader, process->complete);
    if (!used_events(process))
        find_ended_work(loader->trace);
    if (!link_ranges(loader->trace, process->wall_ns, problem))
        return false;
    loader->trace->open_until_ns = open_until_ns(loader->trace, process);
    resources_finish(&loader->trace->resources);
    stacks_finish(&loader->trace->stacks);
    link_places(loader->trace);
    link_stalls(loader->trace, loader->lengthy, loader->lengthy_count);
    link_calls(loader->trace, loader->events.count);
    collectives_finish(&loader->trace->collectives, &loader->trace->labels);
    link_graphs(loader->trace, &loader->launches, process->cupti_until_ns);
    link_collectives(loader->trace);
    return add_nodes_of_all(loader) ||
           FAIL(problem, 0, "the times or sizes are too large to add up");
}

void loader_release(struct loader *loader)
{
    catalog_clear(&loader->events, NULL);
    catalog_clear(&loader->launches, NULL);
    map_clear(&loader->pending, NULL);
    free(loader->lengthy);
    launch_cache_release(&loader->cache);
    utstring_done(&loader->key);
}
