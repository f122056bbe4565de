/* A number is read exactly, or refused with its cause. */
#include "tests/unit.h"

#include "analysis/input/csv/spreadsheets/number.h"

#include <string.h>

static int64_t value_of(const char *text)
{
    struct problem problem;
    int64_t value = 0;
    assert_true(number_read(text, &value, "api_ns", 7, &problem));
    return value;
}

static void assert_refused(const char *text, const char *cause)
{
    struct problem problem;
    int64_t value = 0;
    assert_false(number_read(text, &value, "api_ns", 7, &problem));
    assert_int_equal(problem.line, 7);
    assert_non_null(strstr(problem.cause, text));
    assert_non_null(strstr(problem.cause, cause));
}

TEST(whole_numbers_are_read_however_padded)
{
    assert_int_equal(value_of("0"), 0);
    assert_int_equal(value_of(" 01200\t"), 1200);
    assert_int_equal(value_of("1200.0"), 1200);
    assert_int_equal(value_of("1200.00"), 1200);
    assert_int_equal(value_of("9223372036854775807"), INT64_MAX);
    assert_int_equal(value_of("9007199254740991.0"), 9007199254740991);
}

TEST(exact_numbers_are_read_however_spelled)
{
    const char *spellings[] = {"1200,0",
                               "1200.000",
                               "1.2E+03",
                               "1,2e3",
                               "1.200E+03",
                               "12000e-1",
                               "1.200000000000000000e+03",
                               "1 200",
                               "1\u00A0200",
                               "1'200",
                               "1,200.00",
                               "1.200,0"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        assert_int_equal(value_of(spellings[i]), 1200);
    assert_int_equal(value_of("1e+05"), 100000);
    assert_int_equal(value_of("0.00E+00"), 0);
    assert_int_equal(value_of("1,234,567"), 1234567);
    assert_int_equal(value_of("1.23456789012E+11"), 123456789012);
}

TEST(blank_text_is_not_zero)
{
    assert_int_equal(value_of(""), UNMEASURED);
    assert_int_equal(value_of("  "), UNMEASURED);
    assert_int_equal(value_of("NA"), UNMEASURED);
    assert_int_equal(value_of("nan"), UNMEASURED);
}

TEST(anything_inexact_or_ambiguous_is_refused)
{
    const char *malformed[] = {
        "1.5",  "1.05",       "12ms",     "0x10",      "inf",      "#N/A",     "-",    "1.",   "1e",
        "1e-1", "1.2345E+03", "1,23,456", "1,234.567", "1,234,56", "1234,567", "1 20", "0.001"};
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++)
        assert_refused(malformed[i], "not a whole number");
    assert_refused("1.000", "ambiguous");
    assert_refused("1,200", "ambiguous");
    assert_refused("1.23457E+11", "rounded");
    assert_refused("1.2E+11", "rounded");
    assert_refused("1.20E+03", "rounded");
    assert_refused("1e999", "too large");
    assert_refused("-1", "negative");
    assert_refused("9223372036854775808", "too large");
    assert_refused("9007199254740992.0", "rounded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_are_read_however_padded),
        cmocka_unit_test(exact_numbers_are_read_however_spelled),
        cmocka_unit_test(blank_text_is_not_zero),
        cmocka_unit_test(anything_inexact_or_ambiguous_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
