/* Welch's test and Holm's correction. The expected values are from SciPy 1.17's ttest_ind. */
#include "tests/unit.h"

#include "analysis/diff/statistics.h"
#include "analysis/support/containers.h"

#include <math.h>

#define ESTIMATE(old, new) estimate_change(old, COUNT_OF(old), new, COUNT_OF(new))
#define ASSERT_CLOSE(actual, expected) assert_true(fabs((actual) / (expected)-1) < 1e-8)

static void assert_estimate(struct estimate actual, double change, double low, double high,
                            double p)
{
    ASSERT_CLOSE(actual.change, change);
    ASSERT_CLOSE(actual.low, low);
    ASSERT_CLOSE(actual.high, high);
    ASSERT_CLOSE(actual.p, p);
    ASSERT_CLOSE(actual.new / actual.old - 1, change);
}

TEST(five_runs_a_side)
{
    const double old[] = {100, 102, 98, 101, 99}, new[] = {110, 108, 115, 109, 111};
    assert_estimate(ESTIMATE(old, new), 0.105849913686, 0.0724478328083, 0.140292323961,
                    0.000118037732892);
}

TEST(few_and_unequal_runs)
{
    const double old[] = {10, 11}, new[] = {10.5, 14, 9};
    assert_estimate(ESTIMATE(old, new), 0.0467033291359, -0.361948944292, 0.717084940809,
                    0.766613691742);
    const double steady[] = {5, 5, 5}, varied[] = {6, 7, 8};
    assert_estimate(ESTIMATE(steady, varied), 0.390410657955, -0.0276384762594, 0.988192406376,
                    0.0581063435616);
}

TEST(many_runs)
{
    double old[200], new[220];
    for (size_t i = 0; i < COUNT_OF(old); i++)
        old[i] = 100 + (double)i;
    for (size_t i = 0; i < COUNT_OF(new); i++)
        new[i] = 110 + (double)i;
    assert_estimate(ESTIMATE(old, new), 0.100275217794, 0.0367892406674, 0.167648647774,
                    0.00168970004935);
}

TEST(a_zero_has_no_logarithm)
{
    const double old[] = {0, 1, 2}, new[] = {4, 5, 6}, none[] = {0, 0};
    assert_estimate(ESTIMATE(old, new), 4, 1.7330420644724809, 6.266957935527519,
                    0.008049893100837719);
    assert_true(isinf(ESTIMATE(none, new).change) && isnan(ESTIMATE(none, new).low));
    assert_true(ESTIMATE(new, none).change == -1);
    assert_true(ESTIMATE(none, none).change == 0 && ESTIMATE(none, none).p == 1);
}

TEST(counts_are_exact)
{
    const double three[] = {3, 0.1 * 30}, also_three[] = {0.3 / 0.1, 3}, four[] = {4, 4};
    assert_true(ESTIMATE(three, also_three).change == 0 && ESTIMATE(three, also_three).p == 1);
    assert_true(ESTIMATE(three, four).p == 0 && ESTIMATE(three, four).new == 4);
}

TEST(one_run_gives_no_p)
{
    const double old[] = {100}, new[] = {110, 110};
    ASSERT_CLOSE(ESTIMATE(old, new).change, 0.1);
    assert_true(isnan(ESTIMATE(old, new).p) && isnan(ESTIMATE(old, new).low));
}

TEST(holm)
{
    double p[] = {0.04, 0.01, 0.03, 0.005, 0.6}, *pointers[COUNT_OF(p)];
    const double expected[] = {0.09, 0.04, 0.09, 0.025, 0.6};
    for (size_t i = 0; i < COUNT_OF(p); i++)
        pointers[i] = &p[i];
    correct_together(pointers, COUNT_OF(p));
    for (size_t i = 0; i < COUNT_OF(p); i++)
        ASSERT_CLOSE(p[i], expected[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(five_runs_a_side),
                                       cmocka_unit_test(few_and_unequal_runs),
                                       cmocka_unit_test(many_runs),
                                       cmocka_unit_test(a_zero_has_no_logarithm),
                                       cmocka_unit_test(counts_are_exact),
                                       cmocka_unit_test(one_run_gives_no_p),
                                       cmocka_unit_test(holm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
