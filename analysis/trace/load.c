#include "analysis/trace/load.h"

#include "analysis/trace/link.h"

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

static uint32_t thread_of(struct trace *trace, const struct row *row)
{
    return catalog_number(&trace->threads, &row->tid, sizeof row->tid, 0);
}

static uint32_t lane_of(struct trace *trace, const struct row *row)
{
    const int64_t key[] = {or_zero(row->device), row->stream};
    uint32_t known = trace->lanes.count;
    uint32_t number = catalog_number(&trace->lanes, key, sizeof key, sizeof(struct lane));
    if (number == known)
        *(struct lane *)catalog_at(&trace->lanes, number) =
            (struct lane){row->stream, catalog_number(&trace->devices, key, sizeof *key, 0)};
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

static bool add_call(struct loader *loader, const struct row *row)
{
    struct trace *trace = loader->trace;
    uint32_t label = label_number(&trace->labels, row, &loader->key);
    trace->calls = make_room(trace->calls, trace->call_count, sizeof *trace->calls);
    struct call *call = &trace->calls[trace->call_count++];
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
        .label = label,
        .place = place_of(trace, row, label),
        .thread = thread_of(trace, row),
        .lane = lane_of(trace, row),
        .tags = (uint16_t)row->tags,
        .kind = (uint8_t)row->kind,
    };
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
                       .label = label,
                       .place = place_of(trace, row, label)};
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
        .thread = thread_of(trace, row),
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
        loader->trace->python |= row_is_meta(row, META_COMMAND) && runs_python(row->detail);
    } else if (row_is_about_range(row)) {
        fits = row->start_ns == UNMEASURED || add_range(loader, row);
    } else if (row->kind == KIND_CLOCK) {
        if (row->start_ns != UNMEASURED)
            add_clock_read(loader, row);
    } else if (row->kind != KIND_PENDING) {
        fits = add_call(loader, row);
    }
    return fits || FAIL(problem, row->line, "the times or sizes are too large to add up");
}

bool loader_finish(struct loader *loader, int64_t end_ns, struct problem *problem)
{
    if (!link_ranges(loader->trace, end_ns, problem))
        return false;
    link_places(loader->trace);
    link_calls(loader->trace, loader->events.count);
    return true;
}

void loader_release(struct loader *loader)
{
    catalog_clear(&loader->events, NULL);
    utstring_done(&loader->key);
}
