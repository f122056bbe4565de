#include "analysis/support/amount.h"

#include "analysis/support/map.h"
#include "analysis/support/quantile.h"

/* The middle of a value's first ten bits is within 0.1% of it. */
#define KEPT_BITS 10

void amount_join(struct amount *amount, const struct amount *other)
{
    (void)__builtin_add_overflow(amount->sum, other->sum, &amount->sum);
    amount->measured += other->measured;
    amount->unmeasured += other->unmeasured;
    amount->upper_bounds += other->upper_bounds;
    amount->estimated |= other->estimated;
    amount->has_guess |= other->has_guess;
}

int64_t amount_total(const struct amount *amount)
{
    return amount->unmeasured && !amount_has_value(amount) ? UNMEASURED : amount->sum;
}

bool amount_is_partial(const struct amount *amount)
{
    return amount->measured && amount->unmeasured && !amount->estimated;
}

void distribution_keep(struct distribution *distribution, int64_t value, int64_t weight)
{
    size_t count = distribution->count++;
    if (count == distribution->room) {
        size_t room = distribution->room += count / 2 + 1;
        distribution->values = resize_array(distribution->values, room, sizeof(int64_t));
        if (distribution->weights)
            distribution->weights = resize_array(distribution->weights, room, sizeof(uint32_t));
    }
    if (!distribution->weights && weight != 1) {
        distribution->weights = allocate_array(distribution->room, sizeof(uint32_t));
        for (size_t i = 0; i < count; i++)
            distribution->weights[i] = 1;
    }
    distribution->values[count] = value;
    if (distribution->weights)
        distribution->weights[count] = weight < UINT32_MAX ? (uint32_t)weight : UINT32_MAX;
}

static int64_t rounded(int64_t value)
{
    int shift = 0;
    while (value >> shift >> KEPT_BITS)
        shift++;
    return (value >> shift << shift) + (INT64_C(1) << shift >> 1);
}

void distribution_thin(struct distribution *distribution)
{
    const int64_t *values = distribution->values;
    const uint32_t *weights = distribution->weights;
    struct map bins = {0};
    for (size_t i = 0; i < distribution->count; i++) {
        int64_t value = rounded(values[i]);
        struct sample *bin = map_obtain(&bins, &value, sizeof value, sizeof *bin);
        *bin = (struct sample){.value = value, .weight = bin->weight + (weights ? weights[i] : 1)};
    }
    distribution_release(distribution);
    for (struct sample *bin = map_first(&bins); bin; bin = map_next(bin))
        for (int64_t left = bin->weight; left > 0; left -= UINT32_MAX)
            distribution_keep(distribution, bin->value, left);
    map_clear(&bins, NULL);
}

void distribution_finish(struct distribution *distribution)
{
    distribution->median = distribution->p95 = UNMEASURED;
    if (!distribution->values)
        return;
    struct ranked list = {distribution->values, distribution->weights, distribution->count};
    distribution->median = rank_median(list);
    distribution->p95 = rank_percentile(list, 95);
    distribution_release(distribution);
}

void distribution_release(struct distribution *distribution)
{
    free(distribution->values);
    free(distribution->weights);
    distribution->values = NULL;
    distribution->weights = NULL;
    distribution->count = distribution->room = 0;
}
