#include "analysis/model/amount.h"

#include "analysis/model/rank.h"

static const UT_icd value_type = {.sz = sizeof(int64_t)};

bool amount_add(struct amount *amount, struct sample sample)
{
    if (sample.value == UNMEASURED) {
        amount->unmeasured++;
        return true;
    }
    amount->measured++;
    amount->upper_bounds += sample.upper_bound;
    amount->estimated |= sample.weight > 1;
    int64_t share = 0;
    return !__builtin_mul_overflow(sample.value, sample.weight, &share) &&
           !__builtin_add_overflow(amount->sum, share, &amount->sum);
}

int64_t amount_total(const struct amount *amount)
{
    return amount->unmeasured && !amount->measured ? UNMEASURED : amount->sum;
}

bool amount_is_partial(const struct amount *amount)
{
    return amount->measured && amount->unmeasured && !amount->estimated;
}

bool distribution_add(struct distribution *distribution, struct sample sample)
{
    if (sample.value != UNMEASURED) {
        if (!distribution->values)
            utarray_new(distribution->values, &value_type);
        utarray_push_back(distribution->values, &sample.value);
    }
    return amount_add(&distribution->amount, sample);
}

void distribution_finish(struct distribution *distribution)
{
    distribution->median = distribution->p95 = UNMEASURED;
    if (!distribution->values)
        return;
    const int64_t *values = utarray_front(distribution->values);
    size_t count = utarray_len(distribution->values);
    distribution->median = rank_median(values, count);
    distribution->p95 = rank_percentile(values, count, 95);
    distribution_release(distribution);
}

void distribution_release(struct distribution *distribution)
{
    if (distribution->values)
        utarray_free(distribution->values);
    distribution->values = NULL;
}
