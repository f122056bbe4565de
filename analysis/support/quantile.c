#include "analysis/support/quantile.h"

#define DIGIT_BITS 8
#define DIGIT_VALUES (1 << DIGIT_BITS)

/*
 * The value that sorting would put at `index`, found one digit at a time from the top. Unlike
 * quickselect this has no slow input, and it leaves the values in place.
 */
static int64_t value_at(struct ranked list, uint64_t index)
{
    const int64_t *values = list.values;
    size_t count = list.count;
    int64_t used_bits = 0;
    for (size_t i = 0; i < count; i++)
        used_bits |= values[i];
    int shift = 0;
    while (used_bits >> shift >= DIGIT_VALUES)
        shift += DIGIT_BITS;

    int64_t prefix = 0;
    for (; shift >= 0; shift -= DIGIT_BITS) {
        uint64_t with_digit[DIGIT_VALUES] = {0};
        for (size_t i = 0; i < count; i++) {
            int64_t head = values[i] >> shift;
            if (head >> DIGIT_BITS == prefix)
                with_digit[head & (DIGIT_VALUES - 1)] += list.weights ? list.weights[i] : 1;
        }
        int digit = 0;
        for (; index >= with_digit[digit]; digit++)
            index -= with_digit[digit];
        prefix = prefix << DIGIT_BITS | digit;
    }
    return prefix;
}

static uint64_t total_weight(struct ranked list)
{
    if (!list.weights)
        return list.count;
    uint64_t total = 0;
    for (size_t i = 0; i < list.count; i++)
        total += list.weights[i];
    return total;
}

int64_t rank_median(struct ranked list)
{
    uint64_t total = total_weight(list);
    int64_t high = value_at(list, total / 2);
    if (total % 2)
        return high;
    int64_t low = 0;
    uint64_t below = 0;
    for (size_t i = 0; i < list.count; i++) {
        uint64_t weight = list.values[i] >= high ? 0 : list.weights ? list.weights[i] : 1;
        below += weight;
        low = weight && list.values[i] > low ? list.values[i] : low;
    }
    if (below < total / 2)
        return high;
    return low + (high - low) / 2;
}

int64_t rank_percentile(struct ranked list, unsigned percent)
{
    uint64_t total = total_weight(list);
    return value_at(list, total / 100 * percent + (total % 100 * percent + 99) / 100 - 1);
}
