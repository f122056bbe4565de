/* Medians and percentiles agree with sorting. */
#include "tests/unit.h"

#include "analysis/support/quantile.h"

#include <stdlib.h>

#define MOST_VALUES 300

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static struct ranked unweighted(const int64_t *values, size_t count)
{
    return (struct ranked){.values = values, .count = count};
}

TEST(small_cases)
{
    const int64_t values[] = {40, 10, 30, 21};
    assert_int_equal(rank_median(unweighted(values, 1)), 40);
    assert_int_equal(rank_median(unweighted(values, 3)), 30);
    assert_int_equal(rank_median(unweighted(values, 4)), 25);
    assert_int_equal(rank_percentile(unweighted(values, 1), 95), 40);
    assert_int_equal(rank_percentile(unweighted(values, 4), 50), 21);
    assert_int_equal(rank_percentile(unweighted(values, 4), 51), 30);
}

TEST(a_weight_counts_like_repeats)
{
    const int64_t values[] = {400, 10, 30};
    const struct ranked list = {values, (const uint32_t[]){1, 10, 9}, 3};
    assert_int_equal(rank_median(list), 20);
    assert_int_equal(rank_percentile(list, 95), 30);
    assert_int_equal(rank_percentile(list, 96), 400);
}

TEST(extreme_values_do_not_overflow)
{
    const int64_t values[] = {INT64_MAX, INT64_MAX - 2, 0, 0};
    assert_int_equal(rank_median(unweighted(values, 2)), INT64_MAX - 1);
    assert_int_equal(rank_median(unweighted(values + 2, 2)), 0);
}

TEST(every_magnitude_and_count_agrees_with_sorting)
{
    int64_t values[MOST_VALUES];
    uint64_t scrambled = 1;
    for (size_t count = 1; count <= MOST_VALUES; count++) {
        for (size_t i = 0; i < count; i++) {
            scrambled = scrambled * UINT64_C(0x9E3779B97F4A7C15) + 1;
            values[i] = (int64_t)(scrambled >> (2 + count % 62));
        }
        int64_t median = rank_median(unweighted(values, count)),
                p95 = rank_percentile(unweighted(values, count), 95);
        qsort(values, count, sizeof *values, ascending);
        assert_int_equal(median, (values[(count - 1) / 2] + values[count / 2]) / 2);
        assert_int_equal(p95, values[count - 1 - count / 20]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_cases),
        cmocka_unit_test(a_weight_counts_like_repeats),
        cmocka_unit_test(extreme_values_do_not_overflow),
        cmocka_unit_test(every_magnitude_and_count_agrees_with_sorting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
