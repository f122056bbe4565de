#include "analysis/timeline/extras.h"

/* By the trace format, a row is pending only once it is this old. */
#define PENDING_AGE_NS (TRACE_PENDING_AFTER_MS * MS)

/* The loader numbers threads and lanes as it meets them, so a new one is this row's. */
static void note_numbers(struct extras *extras, const struct row *row, const struct trace *trace)
{
    if (extras->thread_count < trace->threads.count) {
        extras->tids = make_room(extras->tids, extras->thread_count, sizeof *extras->tids);
        extras->tids[extras->thread_count++] = row->tid;
    }
    if (extras->lane_count < trace->lanes.count) {
        extras->devices = make_room(extras->devices, extras->lane_count, sizeof *extras->devices);
        extras->devices[extras->lane_count++] = or_zero(row->device);
    }
}

static void add_range_row(struct extras *extras, const struct row *row)
{
    extras->range_rows =
        make_room(extras->range_rows, extras->range_row_count, sizeof *extras->range_rows);
    extras->range_rows[extras->range_row_count++] = (struct range_row){
        row->line, row->tid, row->tags | (row->kind == KIND_PENDING ? TAG_PENDING : 0)};
}

/* The final row that a pending one stands for, as far as it is known. */
static struct row as_final(const struct row *pending)
{
    char *kind = row_detail(pending, DETAIL_KIND), *state = row_detail(pending, DETAIL_STATE);
    struct row row = *pending;
    row.kind = (enum trace_kind)find_word(kind, strlen(kind), kind_names, KIND_OTHER);
    row.id = row_detail_number(pending, DETAIL_OF);
    bool has_returned = strcmp(state, "gpu") == 0 || strcmp(state, "returned") == 0;
    row.api_ns = has_returned ? or_zero(row.api_ns) : UNMEASURED;
    row.blocked_ns = row.queue_ns = row.exec_ns = row.gpu_start_ns = UNMEASURED;
    free(kind);
    free(state);
    return row;
}

/* The loader gives the call its label, site, thread and lane. It is then taken out again, since the
 * study is to be the report's, which leaves such calls out. */
static bool add_pending(struct extras *extras, const struct row *pending, struct loader *loader,
                        struct problem *problem)
{
    struct row row = as_final(pending);
    struct load_sums sums = *loader->sums;
    if (!loader_add(loader, &row, problem))
        return false;
    *loader->sums = sums;
    struct call call = loader->trace->calls[--loader->trace->call_count];

    int64_t key = row.id == UNMEASURED ? -1 - row.line : row.id;
    struct call *kept = map_find(&extras->pending, &key, sizeof key);
    if (!kept)
        *(struct call *)map_add(&extras->pending, &key, sizeof key, sizeof call) = call;
    else if (kept->api_ns == UNMEASURED)
        *kept = call;
    return true;
}

static void supersede(struct extras *extras, int64_t id)
{
    struct call *pending = map_find(&extras->pending, &id, sizeof id);
    if (pending)
        map_remove(&extras->pending, pending);
}

bool extras_add(struct extras *extras, const struct row *row, struct loader *loader,
                struct problem *problem)
{
    if (row_is_about_range(row))
        add_range_row(extras, row);
    else if (row->kind != KIND_PENDING && row->kind != KIND_META)
        supersede(extras, row->id);
    else if (row->kind == KIND_PENDING && row->start_ns != UNMEASURED &&
             !add_pending(extras, row, loader, problem))
        return false;
    note_numbers(extras, row, loader->trace);
    return true;
}

static int by_start(const void *left, const void *right)
{
    return descending(((const struct call *)right)->start_ns,
                      ((const struct call *)left)->start_ns);
}

static int range_has_id(const void *id, const void *range)
{
    return descending(((const struct range *)range)->id, *(const int64_t *)id);
}

static void link_to_range(struct call *call, const struct trace *trace)
{
    const struct range *range = call->range_id == UNMEASURED || !trace->range_count
                                    ? NULL
                                    : bsearch(&call->range_id, trace->ranges, trace->range_count,
                                              sizeof *range, range_has_id);
    call->range = range ? (uint32_t)(range - trace->ranges) : NONE;
}

void extras_finish(struct extras *extras, const struct process *process, const struct trace *trace)
{
    /* In a sorted file, the final row can come first. */
    for (uint32_t i = 0; i < trace->call_count && map_count(&extras->pending); i++)
        supersede(extras, trace->calls[i].id);
    int64_t end_ns = or_zero(process->wall_ns);
    for (struct call *call = map_first(&extras->pending), *next; call; call = next) {
        next = map_next(call);
        if (call->id == UNMEASURED && process->complete) {
            map_remove(&extras->pending, call); /* its final row is there, but cannot be told */
            continue;
        }
        link_to_range(call, trace);
        end_ns = most(end_ns, call->start_ns + PENDING_AGE_NS);
    }
    map_sort(&extras->pending, by_start);
    for (uint32_t i = 0; i < trace->range_count; i++)
        if (extras_of_range(extras, &trace->ranges[i])->tags & TAG_PENDING)
            end_ns = most(end_ns, trace->ranges[i].start_ns + PENDING_AGE_NS);
    extras->end_ns = process->complete ? or_zero(process->wall_ns) : end_ns;
}

static int row_has_line(const void *line, const void *row)
{
    return descending(((const struct range_row *)row)->line, *(const int64_t *)line);
}

const struct range_row *extras_of_range(const struct extras *extras, const struct range *range)
{
    return bsearch(&range->line, extras->range_rows, extras->range_row_count,
                   sizeof *extras->range_rows, row_has_line);
}

void extras_release(struct extras *extras)
{
    free(extras->tids);
    free(extras->devices);
    free(extras->range_rows);
    map_clear(&extras->pending, NULL);
}
