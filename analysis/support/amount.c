#include "analysis/support/amount.h"

#include "analysis/support/map.h"
#include "analysis/support/quantile.h"

/* The middle of a value's first ten bits is within 0.1% of it. */
#define KEPT_BITS 10

static const UT_icd value_type = {.sz = sizeof(int64_t)};
static const UT_icd weight_type = {.sz = sizeof(uint32_t)};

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

/* Weights take no room until there is one that is not 1. */
static void keep_weight(struct distribution *distribution, int64_t weight)
{
    if (!distribution->weights && weight == 1)
        return;
    if (!distribution->weights) {
        utarray_new(distribution->weights, &weight_type);
        for (unsigned i = 0; i < utarray_len(distribution->values); i++)
            utarray_push_back(distribution->weights, &(uint32_t){1});
    }
    uint32_t kept = weight < UINT32_MAX ? (uint32_t)weight : UINT32_MAX;
    utarray_push_back(distribution->weights, &kept);
}

static void keep(struct distribution *distribution, int64_t value, int64_t weight)
{
    if (!distribution->values)
        utarray_new(distribution->values, &value_type);
    keep_weight(distribution, weight);
    utarray_push_back(distribution->values, &value);
}

void distribution_add(struct distribution *distribution, struct sample sample)
{
    if (sample.value != UNMEASURED && !sample.is_guess)
        keep(distribution, sample.value, sample.weight + sample.guesses);
    amount_add(&distribution->amount, sample);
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
    struct distribution old = *distribution;
    size_t count = old.values ? utarray_len(old.values) : 0;
    if (!count)
        return;
    const int64_t *values = utarray_front(old.values);
    const uint32_t *weights = old.weights ? utarray_front(old.weights) : NULL;
    struct map bins = {0};
    for (size_t i = 0; i < count; i++) {
        int64_t value = rounded(values[i]);
        struct sample *bin = map_obtain(&bins, &value, sizeof value, sizeof *bin);
        *bin = (struct sample){.value = value, .weight = bin->weight + (weights ? weights[i] : 1)};
    }
    distribution_release(distribution);
    for (struct sample *bin = map_first(&bins); bin; bin = map_next(bin))
        for (int64_t left = bin->weight; left > 0; left -= UINT32_MAX)
            keep(distribution, bin->value, left);
    map_clear(&bins, NULL);
}

void distribution_finish(struct distribution *distribution)
{
    distribution->median = distribution->p95 = UNMEASURED;
    if (!distribution->values)
        return;
    struct ranked list = {.values = utarray_front(distribution->values),
                          .weights =
                              distribution->weights ? utarray_front(distribution->weights) : NULL,
                          .count = utarray_len(distribution->values)};
    distribution->median = rank_median(list);
    distribution->p95 = rank_percentile(list, 95);
    distribution_release(distribution);
}

void distribution_release(struct distribution *distribution)
{
    if (distribution->values)
        utarray_free(distribution->values);
    if (distribution->weights)
        utarray_free(distribution->weights);
    distribution->values = distribution->weights = NULL;
}
