#include "analysis/support/coverage.h"

#include "analysis/support/containers.h"
#include "analysis/support/measure.h"
#include "analysis/support/order.h"

/* The time covered up to a moment is a sum of ramps: one up from each start before it, and one down
 * from each end. A Fenwick tree over the edges adds them. The sums may wrap around on the way. */
struct ramp {
    uint64_t slope, offset_ns;
};

void coverage_expect(struct coverage *coverage, int64_t from_ns, int64_t to_ns)
{
    const int64_t edges_ns[] = {from_ns, to_ns};
    for (size_t i = 0; i < COUNT_OF(edges_ns); i++) {
        coverage->edges_ns = make_room(coverage->edges_ns, coverage->count, sizeof(int64_t));
        coverage->edges_ns[coverage->count++] = edges_ns[i];
    }
}

static size_t edges_before(const struct coverage *coverage, int64_t time_ns)
{
    return count_below(coverage->edges_ns, coverage->count, sizeof(int64_t), 0, time_ns);
}

static void add_ramp(struct coverage *coverage, int64_t time_ns, uint64_t slope)
{
    for (size_t i = edges_before(coverage, time_ns); i < coverage->count; i |= i + 1) {
        coverage->ramps[i].slope += slope;
        coverage->ramps[i].offset_ns += slope * (uint64_t)time_ns;
    }
}

void coverage_add(struct coverage *coverage, int64_t from_ns, int64_t to_ns, int times)
{
    if (!coverage->ramps) {
        sort_array(coverage->edges_ns, coverage->count, sizeof(int64_t), smallest_first);
        coverage->ramps = allocate_array(coverage->count, sizeof *coverage->ramps);
    }
    add_ramp(coverage, from_ns, (uint64_t)times);
    add_ramp(coverage, to_ns, -(uint64_t)times);
}

static uint64_t covered_until(const struct coverage *coverage, int64_t time_ns)
{
    uint64_t sum_ns = 0;
    for (size_t i = edges_before(coverage, time_ns); i > 0; i &= i - 1)
        sum_ns +=
            coverage->ramps[i - 1].slope * (uint64_t)time_ns - coverage->ramps[i - 1].offset_ns;
    return sum_ns;
}

int64_t coverage_within(const struct coverage *coverage, int64_t from_ns, int64_t to_ns)
{
    if (!coverage->ramps)
        return 0;
    uint64_t sum_ns = covered_until(coverage, to_ns) - covered_until(coverage, from_ns);
    return sum_ns > INT64_MAX ? INT64_MAX : (int64_t)sum_ns;
}

void coverage_clear(struct coverage *coverage)
{
    free(coverage->edges_ns);
    free(coverage->ramps);
    *coverage = (struct coverage){0};
}
