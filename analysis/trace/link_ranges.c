#include "analysis/trace/link.h"

/* Ids rise in call order, so parents come first. A final row comes before its pending one. */
static int by_id(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->id != b->id)
        return descending(b->id, a->id);
    if (a->id == UNMEASURED && a->start_ns != b->start_ns)
        return descending(b->start_ns, a->start_ns);
    return descending(a->host_ns, b->host_ns);
}

static int has_id(const void *id, const void *range)
{
    return descending(((const struct range *)range)->id, *(const int64_t *)id);
}

/* Looks among the first `count`. */
static uint32_t index_of(const struct trace *trace, int64_t id, uint32_t count)
{
    const struct range *found = id == UNMEASURED || !count
                                    ? NULL
                                    : bsearch(&id, trace->ranges, count, sizeof *found, has_id);
    return found ? (uint32_t)(found - trace->ranges) : NONE;
}

static void drop_superseded(struct trace *trace, int64_t end_ns)
{
    struct range *ranges = trace->ranges;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < trace->range_count; i++) {
        struct range range = ranges[i];
        if (kept && range.id != UNMEASURED && range.id == ranges[kept - 1].id)
            continue;
        if (range.host_ns == UNMEASURED)
            range.host_ns = or_zero(end_ns - range.start_ns);
        ranges[kept++] = range;
    }
    trace->range_count = kept;
}

uint32_t find_range(struct trace *trace, int64_t id)
{
    uint32_t index = index_of(trace, id, trace->range_count);
    if (index == NONE && id != UNMEASURED &&
        (trace->absent_range_id == UNMEASURED || id < trace->absent_range_id))
        trace->absent_range_id = id;
    return index;
}

static bool encloses(const struct range *outer, const struct range *inner)
{
    return outer->start_ns <= inner->start_ns &&
           inner->start_ns - outer->start_ns <= outer->host_ns - inner->host_ns;
}

static bool is_librarys(const struct trace *trace, const struct range *range)
{
    return label_at(trace, range->label)->traits & LIBRARY_RANGE;
}

static uint32_t node_for(struct trace *trace, uint32_t index)
{
    const struct range *range = &trace->ranges[index];
    uint32_t parent = range->parent == NONE ? NONE : trace->ranges[range->parent].node;
    const uint32_t key[] = {parent, range->label}, known = trace->range_tree.count;
    uint32_t node = catalog_number(&trace->range_tree, key, sizeof key, sizeof(struct range_node));
    if (node == known)
        *(struct range_node *)catalog_at(&trace->range_tree, node) =
            (struct range_node){parent, index,
                                is_librarys(trace, range) ||
                                    (parent != NONE && range_node_at(trace, parent)->in_library)};
    return node;
}

/* The user's later ranges are not inside one whose end was missed, as NCCL's were in old traces. */
static uint32_t past_unclosed(const struct trace *trace, const struct range *range, uint32_t parent)
{
    bool is_past = false;
    while (parent != NONE && !is_librarys(trace, range)) {
        const struct range *outer = &trace->ranges[parent];
        bool is_unclosed =
            is_librarys(trace, outer) && ((outer->tags & TAG_UNFINISHED) || outer->is_pending);
        if (!is_unclosed && !(is_past && range->start_ns - outer->start_ns >= outer->host_ns))
            break;
        is_past = true;
        parent = outer->parent;
    }
    return parent;
}

/* Only an earlier range can be a parent, which breaks any cycle. */
static bool link_parents(struct trace *trace, struct problem *problem)
{
    struct range *ranges = trace->ranges;
    uint32_t *enclosing_counts = allocate_array(trace->range_count, sizeof *enclosing_counts);
    bool fits = true;
    for (uint32_t i = 0; fits && i < trace->range_count; i++) {
        struct range *range = &ranges[i];
        uint32_t parent = find_range(trace, range->parent_id);
        if (parent >= i)
            parent = NONE;
        if (parent != NONE && encloses(&ranges[parent], range))
            enclosing_counts[i] = enclosing_counts[parent] + 1;
        fits = enclosing_counts[i] < MAX_NESTED_RANGES ||
               FAIL(problem, range->line, "ranges are nested more than %d deep", MAX_NESTED_RANGES);
        parent = past_unclosed(trace, range, parent);
        if (parent != NONE && ranges[parent].depth + 1 == MAX_RANGE_DEPTH)
            parent = ranges[parent].parent;
        range->parent = parent;
        range->depth = parent == NONE ? 0 : ranges[parent].depth + 1;
        range->node = node_for(trace, i);
    }
    free(enclosing_counts);
    return fits;
}

bool link_ranges(struct trace *trace, int64_t end_ns, struct problem *problem)
{
    trace->absent_range_id = UNMEASURED;
    sort_array(trace->ranges, trace->range_count, sizeof *trace->ranges, by_id);
    drop_superseded(trace, end_ns);
    if (!link_parents(trace, problem))
        return false;

    for (uint32_t i = 0; i < trace->pending_count; i++) {
        struct call *call = &trace->pending[i].call;
        call->range = index_of(trace, call->range_id, trace->range_count);
    }
    for (uint32_t i = 0; i < trace->read_count; i++)
        trace->reads[i].range = find_range(trace, trace->reads[i].range_id);
    return true;
}
