/* Figures get a readable unit, also where rounding carries into the next. */
#include "tests/unit.h"

#include "analysis/support/measure.h"
#include "analysis/support/units.h"

TEST(times)
{
    assert_string_equal(units_time(UNMEASURED).text, "-");
    assert_string_equal(units_time(0).text, "0 ns");
    assert_string_equal(units_time(999).text, "999 ns");
    assert_string_equal(units_time(1000).text, "1.00 us");
    assert_string_equal(units_time(9996).text, "10.0 us");
    assert_string_equal(units_time(99960).text, "100 us");
    assert_string_equal(units_time(999600).text, "1.00 ms");
    assert_string_equal(units_time(32810000).text, "32.8 ms");
    assert_string_equal(units_time(INT64_MAX).text, "9223372037 s");
}

TEST(bytes)
{
    assert_string_equal(units_bytes(4).text, "4 B");
    assert_string_equal(units_bytes(1536).text, "1.50 KiB");
    assert_string_equal(units_bytes(1 << 20).text, "1.00 MiB");
    assert_string_equal(units_bytes(INT64_MAX).text, "8.00 EiB");
}

TEST(counts)
{
    assert_string_equal(units_count(0).text, "0");
    assert_string_equal(units_count(999).text, "999");
    assert_string_equal(units_count(100000).text, "100,000");
    assert_string_equal(units_count(INT64_MAX).text, "9,223,372,036,854,775,807");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(times), cmocka_unit_test(bytes),
                                       cmocka_unit_test(counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
