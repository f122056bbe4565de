#include "analysis/tables/interval.h"

#include "analysis/study/thinned.h"
#include "analysis/study/thresholds.h"
#include "analysis/trace/samples.h"

#include <math.h>

/* Sums over timed calls, each by how many untimed ones it stands for. */
struct moments {
    double weight, squared_weight, exec_ns, squared_ns, low_ns, high_ns;
};

/* One kernel or kind of copy at about one size, as the preload samples them. */
struct stratum {
    struct moments all, listed;
    double untimed; /* of the listed calls */
    struct doubt *doubt;
};

static struct stratum *stratum_of(struct map *strata, const struct trace *trace,
                                  const struct call *call)
{
    double size = is_copy(call) ? (double)call->bytes : 1;
    if (call->kind == KIND_KERNEL) {
        const struct launch_shape *shape = shape_at(trace, call->shape);
        size = (double)shape->blocks * (double)shape->warps * WARP_THREADS;
    }
    const uint32_t key[] = {call->label, (uint32_t)ilogb(fmax(size, 1)) / 3};
    return map_obtain(strata, key, sizeof key, sizeof(struct stratum));
}

static bool is_near_on_other_stream(const struct trace *trace, const struct call *call, int step)
{
    for (ptrdiff_t at = call - trace->calls + step, looked = 0;
         at >= 0 && at < (ptrdiff_t)trace->call_count && looked < CROWDING_CALLS;
         at += step, looked++) {
        const struct call *other = &trace->calls[at];
        if (is_work(other) && other->lane != call->lane &&
            llabs(other->start_ns - call->start_ns) < CROWDING_NS)
            return true;
    }
    return false;
}

/* Under sampling the preload cannot see all that ran beside it. */
static struct bounds bounds_of_timing(const struct trace *trace, const struct call *call)
{
    bool is_crowded = (call->tags & TAG_CONCURRENT) || is_near_on_other_stream(trace, call, -1) ||
                      is_near_on_other_stream(trace, call, 1);
    struct bounds bounds = {
        or_zero(call->exec_ns - (is_crowded ? CROWDED_EXCESS_NS : TIMING_DOUBT_NS)), call->exec_ns};
    add_capped(&bounds.high_ns, is_crowded ? CROWDED_LACK_NS : TIMING_DOUBT_NS);
    if (call->tags & TAG_UPPER_BOUND)
        bounds.low_ns = 0;
    return bounds;
}

static void add_timing(struct moments *moments, const struct call *call, struct bounds bounds)
{
    double weight = fmax(call->weight - 1.0, LONE_TIMING_WEIGHT), exec_ns = (double)call->exec_ns;
    moments->weight += weight;
    moments->squared_weight += weight * weight;
    moments->exec_ns += weight * exec_ns;
    moments->squared_ns += weight * exec_ns * exec_ns;
    moments->low_ns += weight * (double)bounds.low_ns;
    moments->high_ns += weight * (double)bounds.high_ns;
}

static double effective_count(const struct moments *moments)
{
    return moments->weight > 0 ? moments->weight * moments->weight / moments->squared_weight : 1;
}

/* Of one call's time. A single timing says only how large that may be. */
static double variance_of(const struct moments *moments)
{
    double mean_ns = moments->exec_ns / moments->weight, count = effective_count(moments);
    double spread = fmax(moments->squared_ns / moments->weight - mean_ns * mean_ns, 0);
    return count > 1 ? spread * count / (count - 1) : mean_ns * mean_ns;
}

/* Every call has a row, so the untimed ones are counted, where the weights only estimate that. */
static void add_untimed(const struct stratum *stratum)
{
    struct doubt *doubt = stratum->doubt;
    const struct moments *known = stratum->listed.weight > 0 ? &stratum->listed : &stratum->all;
    double count = stratum->untimed;
    doubt->has_untimed = true;
    doubt->is_unbounded |= known->weight <= 0;
    if (known->weight <= 0)
        return;
    doubt->low_ns += count * known->low_ns / known->weight;
    doubt->high_ns += count * known->high_ns / known->weight;
    double timings = effective_count(&stratum->listed);
    doubt->variance += variance_of(timings < ENOUGH_TIMINGS ? &stratum->all : &stratum->listed) *
                       count * (1 + count / timings);
}

void doubts_add(struct doubt *kernels, struct doubt *copies, const struct trace *trace)
{
    struct map strata = {0};
    EACH_CALL(trace, call) {
        if (!is_work(call) || is_opened(call))
            continue;
        struct stratum *stratum = stratum_of(&strata, trace, call);
        struct doubt *doubt = stratum->doubt = is_copy(call) ? copies : kernels;
        bool is_listed = call->marks & LISTED;
        if (is_thinned_out(call)) {
            add_capped(&doubt->thinned_ns, is_listed ? or_zero(call->exec_ns) : 0);
        } else if (exec_sample(call).value == UNMEASURED) {
            stratum->untimed += is_listed;
        } else {
            struct bounds bounds = bounds_of_timing(trace, call);
            add_timing(&stratum->all, call, bounds);
            if (!is_listed)
                continue;
            add_timing(&stratum->listed, call, bounds);
            doubt->low_ns += (double)bounds.low_ns - (double)call->exec_ns * call->weight;
            doubt->high_ns += (double)bounds.high_ns - (double)call->exec_ns * call->weight;
        }
    }
    for (const struct stratum *each = map_first(&strata); each; each = map_next(each))
        if (each->untimed > 0)
            add_untimed(each);
    map_clear(&strata, NULL);
}

struct bounds bounds_of(const struct amount *total, const struct doubt *doubt)
{
    if (!total->estimated || !doubt->has_untimed || doubt->is_unbounded ||
        reaches(doubt->thinned_ns, THINNED_PERCENT, total->sum))
        return (struct bounds){UNMEASURED, UNMEASURED};
    double sum_ns = (double)total->sum, chance_ns = INTERVAL_DEVIATIONS * sqrt(doubt->variance);
    double low_ns = fmax(sum_ns + doubt->low_ns - chance_ns, 0);
    double high_ns = sum_ns + doubt->high_ns + chance_ns;
    return (struct bounds){low_ns < sum_ns ? (int64_t)low_ns : total->sum,
                           high_ns < (double)INT64_MAX ? most((int64_t)high_ns, total->sum)
                                                       : INT64_MAX};
}
