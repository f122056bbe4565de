/* Only well-formed UTF-8 passes, and nothing printable can steer a terminal. */
#include "tests/unit.h"

#include "analysis/support/utf8.h"

#include <stdlib.h>

static void assert_printed_as(const char *text, const char *expected)
{
    char *printable = utf8_printable(text);
    assert_string_equal(printable, expected);
    free(printable);
}

TEST(malformed_sequences_are_invalid)
{
    assert_true(utf8_is_valid("a\u00e9\u6838\U0010FFFF"));
    assert_false(utf8_is_valid("\x80"));             /* a stray continuation */
    assert_false(utf8_is_valid("\xE6\xA0"));         /* cut */
    assert_false(utf8_is_valid("\xC0\xAF"));         /* overlong */
    assert_false(utf8_is_valid("\xED\xA0\x80"));     /* a surrogate */
    assert_false(utf8_is_valid("\xF4\x90\x80\x80")); /* past the last character */
}

TEST(controls_and_invalid_bytes_are_spelled_out)
{
    assert_printed_as("\u00e9 <int>", "\u00e9 <int>");
    assert_printed_as("a\nb\033[2J", "a\\nb\\x1b[2J");
    assert_printed_as("\xC2\x9B\xFF", "\\xc2\\x9b\\xff");
}

TEST(fitting_never_splits_a_character)
{
    assert_int_equal(utf8_width("a\u00e9\u6838"), 4);
    assert_int_equal(utf8_fit("a\u00e9\u6838", 3), 3);
    assert_int_equal(utf8_fit("a\u00e9\u6838", 4), 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malformed_sequences_are_invalid),
        cmocka_unit_test(controls_and_invalid_bytes_are_spelled_out),
        cmocka_unit_test(fitting_never_splits_a_character),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
