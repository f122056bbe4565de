#include "analysis/model/rank.h"

#define DIGIT_BITS 8
#define DIGIT_VALUES (1 << DIGIT_BITS)

/*
 * The value that sorting would put at `index`, found one digit at a time from the top. Unlike
 * quickselect this has no slow input, and it leaves the values in place.
 */
static int64_t value_at(const int64_t *values, size_t count, size_t index)
{
    int64_t used_bits = 0;
    for (size_t i = 0; i < count; i++)
        used_bits |= values[i];
    int shift = 0;
    while (used_bits >> shift >= DIGIT_VALUES)
        shift += DIGIT_BITS;

    int64_t prefix = 0;
    for (; shift >= 0; shift -= DIGIT_BITS) {
        size_t with_digit[DIGIT_VALUES] = {0};
        for (size_t i = 0; i < count; i++) {
            int64_t head = values[i] >> shift;
            if (head >> DIGIT_BITS == prefix)
                with_digit[head & (DIGIT_VALUES - 1)]++;
        }
        int digit = 0;
        for (; index >= with_digit[digit]; digit++)
            index -= with_digit[digit];
        prefix = prefix << DIGIT_BITS | digit;
    }
    return prefix;
}

int64_t rank_median(const int64_t *values, size_t count)
{
    int64_t high = value_at(values, count, count / 2);
    if (count % 2)
        return high;
    int64_t low = value_at(values, count, count / 2 - 1);
    return low + (high - low) / 2;
}

int64_t rank_percentile(const int64_t *values, size_t count, unsigned percent)
{
    return value_at(values, count, (count * percent + 99) / 100 - 1);
}
