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

void link_ranges(struct trace *trace, int64_t end_ns)
{
    struct range *ranges = trace->ranges;
    sort_array(ranges, trace->range_count, sizeof *ranges, by_id);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < trace->range_count; i++) {
        struct range range = ranges[i];
        if (kept && range.id != UNMEASURED && range.id == ranges[kept - 1].id)
            continue;
        if (range.host_ns == UNMEASURED)
            range.host_ns = or_zero(end_ns - range.start_ns);
        range.parent = index_of(trace, range.parent_id, kept);
        if (range.parent != NONE && ranges[range.parent].depth + 1 == MAX_RANGE_DEPTH)
            range.parent = ranges[range.parent].parent;
        range.depth = range.parent == NONE ? 0 : ranges[range.parent].depth + 1;
        ranges[kept++] = range;
    }
    trace->range_count = kept;

    int64_t id = UNMEASURED;
    uint32_t index = NONE;
    for (struct call *call = trace->calls; call < trace->calls + trace->call_count; call++) {
        if (call->range_id != id)
            index = index_of(trace, id = call->range_id, kept);
        call->range = index;
        call->next_in_lane = NONE;
    }
    for (uint32_t i = 0; i < trace->read_count; i++)
        trace->reads[i].range = index_of(trace, trace->reads[i].range_id, kept);
}
