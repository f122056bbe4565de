/* A number is read exactly, or refused with its cause. */
#include "tests/unit.h"

#include "analysis/reader/number.h"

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

TEST(blank_text_is_not_zero)
{
    assert_int_equal(value_of(""), UNMEASURED);
    assert_int_equal(value_of("  "), UNMEASURED);
}

TEST(anything_inexact_or_ambiguous_is_refused)
{
    const char *malformed[] = {"1.5",  "1.05", "1.000", "1,200", "1 200", "1.23457E+11",
                               "12ms", "0x10", "NaN",   "-",     "1."};
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++)
        assert_refused(malformed[i], "not a whole number");
    assert_refused("-1", "negative");
    assert_refused("9223372036854775808", "too large");
    assert_refused("9007199254740992.0", "rounded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_are_read_however_padded),
        cmocka_unit_test(blank_text_is_not_zero),
        cmocka_unit_test(anything_inexact_or_ambiguous_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
